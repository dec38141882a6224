"""The compiled solver beside SCIP and HiGHS, and a whole training run: `python -m benchmarks.knapsack`."""

import logging
import tempfile
import time
from functools import partial
from pathlib import Path

import highspy
import numpy as np
import torch
from lightning import Trainer, seed_everything
from pyscipopt import Model, quicksum

from benchmarks.measuring import fastest, fit, print_header, print_row
from datamodules.mdkp import KnapsackCapacities, KnapsackWeights
from odece import Odece, SolverCallback
from solvers import solve_linear

SAMPLE = 100
BINARY = np.zeros(50), np.ones(50), np.ones(50, bool)
Programs = list[np.ndarray]


class Recorder(SolverCallback):
    def __init__(self) -> None:
        super().__init__()
        self.asked: list[tuple[torch.Tensor, ...]] = []

    def solve(self, problem, known, cautious):
        self.asked.append(problem.matrices(known, cautious.unknown.detach()))
        return super().solve(problem, known, cautious)


def true_programs(data) -> Programs:
    batch = data.split("train")
    return [part.numpy() for part in data.schema.problem.matrices(batch.known, batch.unknown)]


def predicted_programs() -> Programs:
    """All that training and validation solve in a run of configs/mdkp_weights.yaml."""
    logging.disable(logging.INFO)
    seed_everything(11, verbose=False)
    recorder, quiet = Recorder(), dict.fromkeys(["logger", "enable_progress_bar", "enable_model_summary"], False)
    settings = {"accelerator": "cpu", "max_epochs": 20, "gradient_clip_val": 0.5, "num_sanity_val_steps": 0}
    Trainer(callbacks=[recorder], enable_checkpointing=False, **settings, **quiet).fit(Odece(), KnapsackWeights())
    return [torch.cat(parts).numpy() for parts in zip(*recorder.asked, strict=True)]


def by_scip(c: np.ndarray, A: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """The objective, and the seconds of the solve alone, with default settings."""
    model = Model()
    model.hideOutput()
    x = [model.addVar(vtype="B", obj=cost) for cost in c]
    for row, side in zip(A.tolist(), b.tolist(), strict=True):
        model.addCons(quicksum(entry * variable for entry, variable in zip(row, x, strict=True)) <= side)
    seconds = fastest(model.optimize, 1)
    return model.getObjVal(), seconds


def by_highs(c: np.ndarray, A: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    model = highspy.Highs()
    model.silent()
    model.setOptionValue("threads", 1)
    x = model.addBinaries(len(c), obj=c.tolist())
    for row, side in zip(A, b, strict=True):
        model.addConstr((row * x).sum() <= side)
    seconds = fastest(model.run, 1)
    return model.getObjectiveValue(), seconds


def compare(name: str, programs: Programs) -> float:
    """Print a row, and return SCIP's seconds for an instance."""
    drawn = np.random.default_rng(0).choice(len(programs[0]), SAMPLE, replace=False)
    sample = [part[drawn] for part in programs]
    ours = fastest(lambda: solve_linear(*sample, *BINARY, threads=1), 5) / SAMPLE
    cells, others = [], []
    # HiGHS stops at a gap of 1e-4 by default.
    for solve, tolerance in ((by_scip, 1e-6), (by_highs, 2e-4)):
        objectives, seconds = np.array([solve(*one) for one in zip(*sample, strict=True)]).T
        np.testing.assert_allclose(solve_linear(*sample, *BINARY).objective, objectives, rtol=tolerance)
        others.append(seconds.mean())
        cells += [f"{1e3 * seconds.mean():.0f}", f"{seconds.mean() / ours:,.0f}"]
    many = [np.resize(part, (max(len(part), 9000), *part.shape[1:])) for part in programs]
    solves = (partial(solve_linear, *many, *BINARY, threads=count) for count in (1, 2))
    one, two = (fastest(solve, 5, time.perf_counter) for solve in solves)
    print_row(name, f"{1e3 * ours:.3f}", *cells, f"{1e3 * one / len(many[0]):.3f}", f"{one / two:.2f}")
    return others[0]


def main() -> None:
    predicted = predicted_programs()
    print_header("Instances", "Ours", "SCIP", "Ratio", "HiGHS", "Ratio", "Ours on all", "Gain from two threads")
    compare("Weights, true", true_programs(KnapsackWeights()))
    compare("Capacities, true", true_programs(KnapsackCapacities()))
    in_scip = len(predicted[0]) * compare("Weights, predicted", predicted)
    with tempfile.TemporaryDirectory() as scratch:
        run = fit(Path(scratch), "--config=configs/mdkp_weights.yaml")
    print_header("Whole run, s", "Peak memory, MB", f"Its {len(predicted[0]):,} predicted solves in SCIP, s", "Ratio")
    print_row(f"{run.seconds:.1f}", f"{run.megabytes:.0f}", f"{in_scip:,.0f}", f"{in_scip / run.seconds:.0f}")


if __name__ == "__main__":
    main()
