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
PORTFOLIO_ROWS = 40
"""Its history is cut short, since no output rests on it."""
FIGURE = re.compile(r"(?<![\w:.-])(-?\d+(?:,\d{3})*(?:\.\d+)?)(?![\w:-])")
"""A number that is no part of a name, a date or a time of day."""


def run_block(language, text):
    if named := re.match(r"# (\w+\.\w+)\n", text):
        Path(named[1]).write_text(text)
    elif language == "python" and "SLURM" not in text:
        exec(text, {})
    elif language == "sh":
        for _, *words in map(shlex.split, text.splitlines()):
            main(words + [option for word in words for option in SHORTER.get(word, [])])


def is_printed(line, output):
    """Seconds are free. Other figures may differ by 3%, or by one in the last decimal, as they do between machines."""
    line, output = (" ".join(re.sub(r"in [\d.]+ s\b", "", text).split()) for text in (line, output))
    parts = FIGURE.split(line)
    return any(
        all(map(is_near, parts[1::2], found.groups()))
        for found in re.finditer(f"(?={FIGURE.pattern.join(map(re.escape, parts[::2]))})", output)
    )


def is_near(shown, printed):
    last_decimal = 1.5 * 10 ** -len(shown.partition(".")[2]) * ("." in shown)
    shown, printed = (float(each.replace(",", "")) for each in (shown, printed))
    return printed == pytest.approx(shown, rel=0.03, abs=last_decimal)


def test_a_figure_that_no_longer_holds_is_found():
    output = "Up to 2025-01-02:\nSurefoot   8,898  23.6%  0.0, in 0.3 s"
    assert is_printed("Surefoot 8,900 23.5% 0.1, in 2.28 s", output) and is_printed("Up to 2025-01-02:", output)
    for line in ("Surefoot 9,898 23.6%", "Surefoot 8,898 21.6%", "Ridge 8,898", "Up to 2025-01-03:"):
        assert not is_printed(line, output)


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
    history = Path("examples/portfolio/history.csv")
    header, *rows = history.read_text().splitlines()
    history.write_text("\n".join([header, *rows[-PORTFOLIO_ROWS:]]))
    for language, text, shown in BLOCK.findall((ROOT / "docs" / page).read_text(encoding="utf-8")):
        run_block(language, text)
        printed = capsys.readouterr().out
        for line in shown.splitlines() if language in ("sh", "python") else ():
            assert is_printed(line, printed) or line.startswith("warning:"), f"{line}\nis not in\n{printed}"
    assert all(Path("runs", name).exists() for name in written)


@pytest.mark.parametrize("page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, section in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        if section:
            titles = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert section in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], target
