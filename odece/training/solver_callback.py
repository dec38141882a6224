"""The solver callback, which computes the predicted solutions."""

import time
from collections import Counter
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from odece.decisions.margin import Cautious
from odece.decisions.outcomes import Solved
from odece.decisions.solver import Solvable, Solver, on_cpu, solved_of
from odece.training.pool import SolutionPool
from solvers.problems import Problem
from solvers.solutions import NODE_BUDGET, Backend, Settings
from surefoot_base.errors import require


class SolverCallback(Solver, Callback):
    """Solves a module's predicted problems on the CPU, and logs the time and statuses of each training epoch.

    Args:
        backend: `auto` tries the compiled solver first; `scip` does not. True optima always use `auto`.
        threads: By default, one for each core.
        node_budget: Nodes after which the compiled solver hands an instance over.
        time_limit: Seconds that the solvers may spend on an instance.
        share: The share of instances that go to the solver while fitting. The rest take the best past solution that
            is feasible under their prediction, if there is one. Tests and decisions always use the solver.
        pool_size: The number of past solutions kept.
    """

    def __init__(
        self,
        backend: Backend = "auto",
        threads: int | None = None,
        node_budget: int = NODE_BUDGET,
        time_limit: float | None = None,
        share: float = 1.0,
        pool_size: int = 1000,
    ) -> None:
        require(0 <= share <= 1, "share", share, "between 0 and 1")
        require(pool_size >= 1, "pool_size", pool_size, "at least 1")
        super().__init__(Settings(backend, threads, node_budget, time_limit))
        self.share, self.pool_size = share, pool_size
        self._pool: SolutionPool | None = None
        self._restored: Tensor | None = None
        self._step: int | None = None
        self._tally: Counter[str] = Counter()

    def setup(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        module.solver = self  # type: ignore[assignment]
        trainer.datamodule.settings = self.settings  # type: ignore[attr-defined]

    def solve(self, problem: Solvable, known: Tensor, cautious: Cautious) -> Solved:
        """The predicted solutions, without gradient, on the device of the inputs."""
        assert isinstance(problem, Problem)
        began = time.perf_counter()
        inputs = on_cpu(known, cautious)
        x, found = self._solve_afresh(problem, *inputs) if self._pool is None else self._solve_some(problem, *inputs)
        if self._step is not None:
            self._tally["instances"] += len(x)
            self._tally["no_solution"] += found.tolist().count(False)
            self._tally["microseconds"] += round(1e6 * (time.perf_counter() - began))
        return Solved(x.to(known.device), found.to(known.device))

    def _solve_afresh(self, problem: Problem, known: Tensor, unknown: Tensor, tightening: Tensor) -> Solved:
        answers = self._exact(problem, known, unknown, tightening)
        if self._step is not None:
            self._tally["scip"] += int(np.count_nonzero(answers.by_scip))
        return solved_of(answers)

    def _solve_some(self, problem: Problem, known: Tensor, unknown: Tensor, tightening: Tensor) -> Solved:
        """The others take the pool's best."""
        assert self._pool is not None
        x, found = self._pool.best(problem, known, unknown, tightening)
        if self._step is not None:
            found &= torch.from_numpy(np.random.default_rng(self._step).random(len(known)) >= self.share)
        asked = ~found
        if asked.any():
            x[asked], found[asked] = self._solve_afresh(problem, known[asked], unknown[asked], tightening)
        if self._step is not None:
            self._pool.add(x[asked & found])
            self._tally["cached"] += int((~asked).sum())
        return Solved(x, found)

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        if self.share < 1:
            optima = trainer.datamodule.split("train").solution  # type: ignore[attr-defined]
            self._pool = SolutionPool(optima.shape[1], self.pool_size)
            self._pool.add(optima if self._restored is None else self._restored)

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        self._step = trainer.global_step

    def on_train_batch_end(self, *_: Any) -> None:
        self._step = None

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if count := self._tally["instances"]:
            shares = {f"solver/{name}_share": self._tally[name] / count for name in ("scip", "cached", "no_solution")}
            # The first device's own. Syncing here would hang, since only its progress bar asks for the figures.
            for logger in trainer.loggers:
                logger.log_metrics(shares | {"solver/seconds": self._tally["microseconds"] / 1e6}, trainer.global_step)
        self._tally.clear()

    def teardown(self, *_: Any, **__: Any) -> None:
        self._pool, self._step = None, None

    def state_dict(self) -> dict[str, Any]:
        return {} if self._pool is None else {"points": self._pool.points}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._restored = state["points"]
