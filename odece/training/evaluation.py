"""What a module logs: the means of its losses, and the figures of its validation and test decisions."""

from typing import Any

from torch import Tensor
from torchmetrics import MetricCollection

from datamodules.instances import Batch
from odece.decisions.outcomes import Solved, has_relative_regret
from odece.policies.plans import own_variables
from odece.training.metrics import Infeasibility, MeanObjective, NoSolution, Regret
from odece.training.model_holder import ModelHolder
from odece.training.post_hoc import post_hoc_objective


class Evaluation(ModelHolder):
    risk: float | None

    def __init__(self) -> None:
        super().__init__()
        metrics = {"infeasibility": Infeasibility(), "regret": Regret(), "no_solution": NoSolution()}
        self.metrics = MetricCollection(dict(metrics), compute_groups=False)
        self.post_hoc, self.objectives = Regret(), MeanObjective()
        self._tested: dict[str, Any] = {}
        self._sums: dict[str, tuple[Tensor | float, int]] = {}

    def log_training(self, batch: Batch, **values: Tensor) -> None:
        """Add to an epoch's means. Logging each step would take as long as solving it."""
        for name, value in values.items():
            total, count = self._sums.get(name, (0.0, 0))
            self._sums[name] = total + value.detach() * len(batch.known), count + len(batch.known)

    def on_train_epoch_end(self) -> None:
        self.log_dict({f"train/{name}": total / count for name, (total, count) in self._sums.items()}, sync_dist=True)
        self._sums.clear()

    def predict_step(self, batch: Batch, index: int) -> Solved:
        return self.model.decisions(batch)

    def validation_step(self, batch: Batch, index: int) -> None:
        self.metrics.update(self.model.outcome(self.model.decisions(batch), batch))

    def test_step(self, batch: Batch, index: int) -> None:
        solved = self.model.decisions(batch)
        outcome = self.model.outcome(solved, batch)
        self.metrics.update(outcome)
        self.objectives.update(outcome)
        if self.penalty is not None:
            penalty = self.data.penalties(batch.known, self.penalty)
            objective = post_hoc_objective(self.linear, solved, batch, penalty, self.solver.settings)
            self.post_hoc.update(outcome._replace(feasible=objective.isfinite(), objective=objective))

    def on_validation_epoch_end(self) -> None:
        self._report("val")

    def on_test_epoch_end(self) -> None:
        counter = self.metrics["infeasibility"]
        with counter.sync_context():
            instances = int(counter.count)  # type: ignore[arg-type]
        self._tested = self._report("test") | {"instances": instances}
        objective, optimum, size = self.objectives.compute().tolist()
        self.objectives.reset()
        if self.problem.unknown_costs or self.model.rule.planner.needs_scenarios or self.schema.layout:
            sense = -1 if self.problem.maximise else 1
            self._tested |= {"mean_objective": sense * objective, "mean_optimum": sense * optimum}
            self._tested["normalised_regret"] = (objective - optimum) / size if size else float("nan")
        if self.penalty is not None:
            self._tested["post_hoc_regret"] = float(self.post_hoc.compute())
            self.post_hoc.reset()

    def _report(self, stage: str) -> dict[str, Any]:
        values = {name: float(value) for name, value in self.metrics.compute().items()}
        self.metrics.reset()
        for name, value in values.items():
            self.log(f"{stage}/{name}", value, prog_bar=name != "no_solution", sync_dist=True)
        return values

    def figures(self) -> dict[str, Any]:
        """The last test's figures, for `result.json`."""
        test = self.data.split("test")
        figures = self._tested | {"zero_optimum": int((~has_relative_regret(test.objective)).sum())}
        figures |= {"unsolvable": sum(self.data.unsolvable.values()), "data": self.data.origin()}
        figures |= self.model.figures(test, self.risk)
        return figures | ({"notice": self.schema.notice} if self.schema.notice else {})

    def predictions(self, outputs: list[Any]) -> tuple[list[str], list[list[Any]]]:
        names = own_variables(self.problem)
        rows = [
            (found, x) for solved in outputs for found, x in zip(solved.found.tolist(), solved.x.tolist(), strict=True)
        ]
        return ["found", *names], [[found, *(x[: len(names)] if found else [None] * len(names))] for found, x in rows]
