"""Runs the manual's commands and programs, in a folder that holds only the examples."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from surefoot.cli import main

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"```(\w+)\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)
"""A block, and the output that is shown right after it."""
SHORTER = {
    "configs/tsp/cpu.yaml": ["--trainer.max_steps=2", "--trainer.val_check_interval=2", "--data.test_instances=5"],
    "configs/tsp20_fast.yaml": [
        "--trainer.max_steps=2",
        "--trainer.val_check_interval=2",
        "--data.train_instances=200",
        "--data.val_instances=20",
        "--data.test_instances=20",
    ],
    "configs/tsp_self_taught.yaml": ["--trainer.max_steps=2", "--data.val_instances=5", "--data.test_instances=5"],
    "fund.yaml": ["--trainer.max_epochs=1"],
}
LAST_ROWS = {"portfolio": 40, "reorder": 6 * 50, "battery": 12 * 27}
"""The histories that are cut short."""


def run_block(language, text):
    if named := re.match(r"# (\w+\.\w+)\n", text):
        Path(named[1]).write_text(text)
    elif language == "python" and "SLURM" not in text:
        exec(text, {})
    elif language == "sh":
        for _, *words in map(shlex.split, text.splitlines()):
            main(words + [option for word in words for option in SHORTER.get(word, [])])


def shape(text):
    """Figures differ a little from machine to machine, and with them the columns' widths."""
    return " ".join(re.sub(r"-?\d[\d.,]*", "0", text).split())


@pytest.mark.parametrize(
    ("page", "written"),
    [
        ("../README.md", ["towns.png"]),
        ("tutorial-reorder.md", ["tea-backtest/report.html", "orders.csv", "tea.ckpt"]),
        ("tutorial-battery.md", ["battery-backtest/report.html", "battery.ckpt"]),
        ("forecasters.md", ["weekdays/report.html"]),
        ("tutorial-daily-plan.md", ["heating-backtest/report.html", "plan.csv", "heating.ckpt"]),
        ("tutorial-prices.md", ["cafe-backtest/report.html", "pump-backtest/decisions.csv"]),
        ("tutorial-routes.md", ["familiar.png", "habits-backtest/legs.csv", "habits.ckpt"]),
        ("own-problem.md", ["safe.ckpt.png", "plan.csv", "fund/version_0/result.json"]),
        ("routing.md", ["towns.png", "towns.json", "day.csv"]),
        ("tours.md", ["towns.json", "ni/version_0/result.json", "self/version_0/model.ckpt"]),
        ("commands.md", ["mine.yaml", "sweep/report/report.html"]),
        ("extending.md", ["compare/report/report.html", "legs/version_0/result.json"]),
        ("python.md", ["pump.ckpt", "knapsack-safe.ckpt"]),
    ],
)
def test_a_page_runs_and_prints_what_it_shows(page, written, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for example, count in LAST_ROWS.items():
        history = Path("examples", example, "history.csv")
        header, *rows = history.read_text().splitlines()
        history.write_text("\n".join([header, *rows[-count:]]))
    for language, text, shown in BLOCK.findall((ROOT / "docs" / page).read_text(encoding="utf-8")):
        run_block(language, text)
        printed = shape(capsys.readouterr().out)
        for line in shown.splitlines() if language in ("sh", "python") else ():
            assert shape(line) in printed or line.startswith(("warning:", "forecaster", "It forecasts"))
    assert all(Path("runs", name).exists() for name in written)


@pytest.mark.parametrize("page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, section in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        if section:
            titles = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert section in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], target
