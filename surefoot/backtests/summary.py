"""A back-test's figures as one table of text, for the terminal and for the report."""

import math
from typing import Any

from surefoot.backtests.baselines import TITLES
from surefoot.backtests.scores import OURS
from surefoot_base.errors import counted


def amount(value: float) -> str:
    """Money or a quantity, with about four digits."""
    if not math.isfinite(value):
        return "undefined"
    return f"{round(value):,}" if abs(value) >= 999.95 or abs(value) < 1e-9 else f"{value:#.4g}"


def share(value: float) -> str:
    return f"{value:.1%}" if math.isfinite(value) else "undefined"


def titles(figures: dict[str, Any]) -> dict[str, str]:
    """What each policy is called."""
    named = {OURS: "Surefoot"} | {name: TITLES[name] for name in figures["baselines"]}
    # With a state, ridge's forecast is taken as sure, and it finds no margin of its own.
    has_margin = "risk" in figures and "horizon" not in figures
    return named if has_margin else {name: title.replace(" and its margin", "") for name, title in named.items()}


def comparison(figures: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The header, and a row each for us, the baselines and perfect foresight."""
    columns = {"mean_objective": ("Mean objective", amount), "gap_to_optimum": ("Worse than foresight", share)}
    if not abs(figures["gap_to_optimum"]) < 1:
        # Foresight may cost next to nothing, as when it keeps no stock. A share of that says little.
        del columns["gap_to_optimum"]
    columns["estimated_objective"] = "Estimated objective", amount
    if "risk" in figures or any(each["infeasibility"] for each in (figures, *figures["baselines"].values())):
        columns["infeasibility"] = "Rows broken" if figures.get("measure") == "rows" else "Plans that failed", share
    columns["worst_infeasibility"] = f"In the worst {figures.get('window')} periods", share
    # Recourse may earn, as sales do.
    late = "Cost of shortfalls" if figures.get("shortfall_cost", 0) >= 0 else "Cost of recourse"
    columns |= {"shortfall_cost": (late, amount), "fill_rate": ("Fill rate", share)}
    if "fill_rate_at_most" in figures:
        columns |= {"fill_rate": ("Estimated fill rate", share), "fill_rate_at_most": ("At most", share)}
    shown = {key: column for key, column in columns.items() if key in figures}
    policies = {title: figures["baselines"].get(name, figures) for name, title in titles(figures).items()}
    rows = [[title, *(written(each[key]) for key, (_, written) in shown.items())] for title, each in policies.items()]
    rows.append(["Perfect foresight", amount(figures["mean_optimum"]), *[""] * (len(shown) - 1)])
    return ["Policy", *(title for title, _ in shown.values())], rows


def scope(figures: dict[str, Any]) -> str:
    """What was scored, with a line for each sentence."""
    notes = {
        "unscored": "more got a plan, but lack an outcome and are not scored",
        "relaxed": "had no plan at the full margin or for every scenario, and got the safest one that exists",
        "uncompared": "had no optimum or no usable plan, and stay out of the mean objectives",
        "set_aside": "values of the history were set aside as doubtful",
        "censored": "outcomes were censored, so their true size cannot be known.\n"
        "The mean objective takes them as logged. Failures and estimated figures take our estimate of them",
    }
    opening = f"{counted(figures['instances'], 'instance')} from {figures['start']} to {figures['end']}."
    sentences = [opening, *(f"{figures[key]} {note}." for key, note in notes.items() if figures[key])]
    if any(each["uncompared"] > figures["uncompared"] for each in figures["baselines"].values()):
        sentences.append("A baseline had no usable plan in some others, so its mean objective is over fewer instances.")
    return "\n".join(sentences)
