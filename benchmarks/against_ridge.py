"""The recipe beside ridge with a margin, on a task's test split: `python -m benchmarks.against_ridge TASK`."""

import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

import odece
from benchmarks.measuring import fit, print_header, print_row
from datamodules.instances import Batch
from datamodules.table import TableDataModule
from odece import Outcome
from odece.risk.tradeoff import TradeOff

RIDGE = ["--model.predictor=linear", "--model.spread=false", "--trainer.max_epochs=0"]
RESAMPLES = 1000


def regret_at(model: Path, test: Batch) -> Callable[[float, np.ndarray], float]:
    """The regret where the curve of some test instances crosses a risk."""
    policy = odece.load(model)
    forecast = policy.forecast(test.features)

    @cache
    def outcome(margin: float) -> Outcome:
        return Outcome.of(policy.problem, policy.rule.solve(forecast, test.known, margin), test)

    return lambda risk, drawn: TradeOff(lambda t: Outcome(*(part[drawn] for part in outcome(t)))).matched(risk).regret


def main(task: str) -> None:
    test = TableDataModule(task).split("test")
    options = ["--config=configs/table.yaml", f"--data.task={task}", "--model.risk=0.1"]
    with tempfile.TemporaryDirectory() as scratch:
        ours, ridge = (
            regret_at(fit(Path(scratch), *options, *more).folder / "model.ckpt", test) for more in ([], RIDGE)
        )
    count = len(test.known)
    samples = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    print_header(
        "Infeasibility", "Recipe's regret", "Ridge's regret", "95% paired bootstrap interval of the difference"
    )
    for risk in (0.05, 0.1, 0.2, 0.3):
        low, high = np.quantile([ours(risk, drawn) - ridge(risk, drawn) for drawn in samples], [0.025, 0.975])
        print_row(
            f"{risk:.0%}",
            *(f"{each(risk, np.arange(count)):.3f}" for each in (ours, ridge)),
            f"{low:.3f} to {high:.3f}",
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
