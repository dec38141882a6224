"""The figures in the manual's pages of results are those of the records that their sections link to."""

import re
from pathlib import Path

import pandas as pd
import pytest

from benchmarks import odece_tables, tsp_tables
from surefoot.sweeps.plan import plan

DOCS = Path(__file__).parents[1] / "docs"
FIGURE = re.compile(r"(?<![\w.])\d+\.\d+(?![\w]|\.\d)")
"""A number with decimals, which is not part of a version."""
NOT_PROSE = re.compile(r"```.*?```|`[^`]*`|\]\([^)]*\)", re.DOTALL)
ELSEWHERE = ("Planners' habits", "Habits on a real log")


@pytest.fixture(scope="module")
def fair_runs():
    return pd.read_csv(odece_tables.RECORDS / "odece-fair.csv")


def unrecorded(section):
    """The table cells and the figures in prose that no one line of the section's records has."""
    links = re.findall(r"\]\(((?:records|reproduce)/[^)#]+)", section)
    lines = [line for link in set(links) for line in (DOCS / link).read_text(encoding="utf-8").splitlines()]
    recorded = [set(FIGURE.findall(line)) for line in lines]
    claims = []
    for line in NOT_PROSE.sub("", section).splitlines():
        if line.startswith("|"):
            claims += [set(FIGURE.findall(cell)) for cell in line.split("|")]
        else:
            claims += [{figure} for figure in FIGURE.findall(re.sub(r"alpha \S+( to \S+)?", "", line))]
    return [claim for claim in claims if claim and not any(claim <= line for line in recorded)]


@pytest.mark.parametrize("page", ["results.md"])
def test_each_figure_is_in_a_record(page, fair_runs):
    text = (DOCS / page).read_text(encoding="utf-8")
    for table in [odece_tables.fair_table(fair_runs), *tsp_tables.tables(tsp_tables.read_records())]:
        text = text.replace(table, "")
    sections = {section.partition("\n")[0]: section for section in re.split(r"^#+ ", text, flags=re.MULTILINE)}
    assert not {
        title: missing for title in sections if title not in ELSEWHERE and (missing := unrecorded(sections[title]))
    }


def test_a_figure_without_a_record_is_found():
    link = "[report](reproduce/report.md)\n"
    assert not unrecorded(link + "| 0.045 / 0.139 |")
    assert unrecorded(link + "| 0.045 / 0.272 |") and unrecorded(link + "It is 0.98765.") and unrecorded("It is 0.139.")


def test_the_docs_hold_the_fair_table_of_the_stored_runs(fair_runs):
    assert odece_tables.fair_table(fair_runs) in (DOCS / "results.md").read_text(encoding="utf-8")


def test_an_interval_by_hand():
    """With two degrees of freedom, the interval reaches 4.303 standard errors."""
    assert odece_tables.interval(pd.Series([1, 2, 3, None])) == "+2.000 ± 2.484 (3 seeds)"
    assert odece_tables.interval(pd.Series([-11, -12, -13])) == "**-12.000 ± 2.484**"


def test_make_reproduce_runs_odece_with_the_setting_that_validation_chose(fair_runs):
    search = pd.read_csv(odece_tables.RECORDS / "odece-fair-search.csv")
    setting = ["model.learning_rate", "model.warmup_epochs"]
    search["score"] = search["val_infeasibility"] + search["val_regret"]
    scores = search.groupby(["data.class_path", "data.generator", *setting])["score"].sum().unstack(setting)
    planned = {f"{run.name}/version_0": run for run in plan("configs/sweeps/cpu.yaml") if "fair/odece" in run.name}
    stored = fair_runs[fair_runs["run"].str.contains("fair/odece")]
    assert set(stored["run"]) == set(planned) and not set(stored["seed"]) & set(search["seed"])
    for _, run in stored.iterrows():
        chosen = scores.loc[run["data.class_path"], run["data.generator"]].idxmin()
        assert chosen == tuple(run[setting]) == tuple(planned[run["run"]].options[name] for name in setting)
