"""The fair comparison of Odece in docs/results.md, from the stored runs: `python -m benchmarks.odece_tables`."""

import pandas as pd
from scipy.stats import ttest_1samp

from benchmarks.record import RECORDS

TASKS = {
    "Weights": "weights",
    "Capacities": "capacity/break_link-false",
    "Capacities, link broken": "capacity/break_link-true",
    "Weights, the text's generator": "weights-text",
}
METHODS = {"Regression": "linear/regression", "Odece, fair": "fair/odece", "Our recipe": "linear/recipe"}


def fair_table(runs: pd.DataFrame) -> str:
    """`runs` is the `runs.csv` of a sweep with those methods."""
    lines = [["Task", *METHODS, "Odece less regression", "Recipe less Odece"], ["---"] * (len(METHODS) + 3)]
    for task, folder in TASKS.items():
        found = [runs[runs["run"].str.startswith(f"odece/{folder}/{method}/")] for method in METHODS.values()]
        means = [f"{each['infeasibility'].mean():.3f} / {each['regret'].mean():.3f}" for each in found]
        regression, odece, recipe = (each.set_index("seed")["matched_regret"] for each in found)
        lines.append([task, *means, interval(odece - regression), interval(recipe - odece)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def interval(differences: pd.Series) -> str:
    """The mean over seeds, and half the width of its 95% interval. It is bold if that interval leaves out zero."""
    defined = differences.dropna()
    low, high = ttest_1samp(defined, 0).confidence_interval()
    text = f"{defined.mean():+.3f} ± {(high - low) / 2:.3f}"
    text = text if low <= 0 <= high else f"**{text}**"
    return text if len(defined) == len(differences) else f"{text} ({len(defined)} seeds)"


if __name__ == "__main__":
    print(fair_table(pd.read_csv(RECORDS / "odece-fair.csv")))
