"""The figures in the manual's pages of results are those of the records that their sections link to."""

import re
from pathlib import Path

import pandas as pd
import pytest

from benchmarks import odece_tables, record, tsp_tables
from surefoot.sweeps.plan import plan

DOCS = Path(__file__).parents[1] / "docs"
NUMBER = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?(?!\w|[.,]\d)")
FIGURE = re.compile(rf"(?=\d+\.\d|[\d,]+ (?:s|ms|MB)\b){NUMBER.pattern}")
"""Among words, a number counts if it has decimals, or is a time or an amount of memory."""
NOT_PROSE = re.compile(r"```.*?```|`[^`]*`|\]\([^)]*\)", re.DOTALL)
SETTING = re.compile(r"alpha \S+( to \S+)?|(PyVRP|OR-Tools|noise of|Adam at|epochs at) [\d.]+")


@pytest.fixture(scope="module")
def fair_runs():
    return pd.read_csv(record.RECORDS / "odece-fair.csv")


def read(name):
    return (DOCS / name).read_text(encoding="utf-8")


def sections(text):
    """By their anchors."""
    parts = re.split(r"^#+ ", text, flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", part.partition("\n")[0]).lower().replace(" ", "-"): part for part in parts}


def claims(text):
    """The figures of each table cell together, and those in prose one by one."""
    for line in SETTING.sub("", NOT_PROSE.sub("", text)).splitlines():
        if line.startswith("|"):
            for cell in line.split("|")[2:]:
                yield set((FIGURE if re.search("[a-zA-Z]", cell) else NUMBER).findall(cell))
        else:
            yield from ({figure} for figure in FIGURE.findall(line))


def unsupported(text, sources):
    """The claims of a text that no one line of the sources has."""
    lines = [set(map(value, NUMBER.findall(line))) for source in sources for line in source.splitlines()]
    return [claim for claim in claims(text) if claim and not any(set(map(value, claim)) <= line for line in lines)]


def value(number):
    return float(number.replace(",", ""))


def unrecorded(section):
    links = set(re.findall(r"\]\(((?:records|reproduce)/[^)#]+)", section))
    return unsupported(
        section, [read(link).replace(",", ", ") if link.endswith("csv") else read(link) for link in links]
    )


@pytest.mark.parametrize("page", record.PAGES, ids=lambda page: page.name)
def test_each_figure_is_in_a_record(page, fair_runs):
    text = read(page)
    for table in [odece_tables.fair_table(fair_runs), *tsp_tables.tables(tsp_tables.read_records())]:
        text = text.replace(table, "")
    assert not {title: missing for title, section in sections(text).items() if (missing := unrecorded(section))}
    for path in record.RECORDS.glob("*.md"):
        assert record.refreshed(text, read(path)) == text


def test_the_readme_repeats_the_figures_of_the_sections_that_it_links_to():
    for passage in sections(read("../README.md"))["headline-figures"].split("\n- "):
        links = re.findall(r"\]\(docs/([\w.]+)#([\w-]+)\)", passage)
        assert not unsupported(passage, [sections(read(page))[anchor] for page, anchor in links])


@pytest.mark.parametrize(
    "text", ["| Odece | 0.045 / 0.272 |", "| Odece | 98,765 |", "It is 0.98765.", "It takes 987 s, or 1,987 MB."]
)
def test_a_figure_without_a_record_is_found(text):
    link = "[report](reproduce/report.md)\n"
    assert unrecorded(link + text) and unrecorded("It is 0.139.")
    assert not unrecorded(link + "| Odece | 0.045 / 0.139 |")


def test_a_new_record_replaces_its_own_table_and_no_other():
    page = "Ours:\n\n| Task | s |\n| a | 1 |\n\n| Task | MB |\n| a | 2 |\n"
    assert record.refreshed(page, "# New\n\n| Task | s |\n| a | 3 |\n") == page.replace("1", "3")


def test_the_docs_hold_the_fair_table_of_the_stored_runs(fair_runs):
    assert odece_tables.fair_table(fair_runs) in read("results.md")


def test_an_interval_by_hand():
    """With two degrees of freedom, the interval reaches 4.303 standard errors."""
    assert odece_tables.interval(pd.Series([1, 2, 3, None])) == "+2.000 ± 2.484 (3 seeds)"
    assert odece_tables.interval(pd.Series([-11, -12, -13])) == "**-12.000 ± 2.484**"


def test_make_reproduce_runs_odece_with_the_setting_that_validation_chose(fair_runs):
    search = pd.read_csv(record.RECORDS / "odece-fair-search.csv")
    setting = ["model.learning_rate", "model.warmup_epochs"]
    search["score"] = search["val_infeasibility"] + search["val_regret"]
    scores = search.groupby(["data.class_path", "data.generator", *setting])["score"].sum().unstack(setting)
    planned = {f"{run.name}/version_0": run for run in plan("configs/sweeps/cpu.yaml") if "fair/odece" in run.name}
    stored = fair_runs[fair_runs["run"].str.contains("fair/odece")]
    assert set(stored["run"]) == set(planned) and not set(stored["seed"]) & set(search["seed"])
    for _, run in stored.iterrows():
        chosen = scores.loc[run["data.class_path"], run["data.generator"]].idxmin()
        assert chosen == tuple(run[setting]) == tuple(planned[run["run"]].options[name] for name in setting)
