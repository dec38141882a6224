"""Runs the manual's commands and programs, in a folder that holds only the examples."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from surefoot.cli import main

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)
SHORTER = {
    "configs/tsp/cpu.yaml": ["--trainer.max_steps=2", "--trainer.val_check_interval=2", "--data.test_instances=5"],
    "configs/tsp20_fast.yaml": [
        "--trainer.max_steps=2",
        "--trainer.val_check_interval=2",
        "--data.train_instances=200",
        "--data.val_instances=20",
        "--data.test_instances=20",
    ],
    "fund.yaml": ["--trainer.max_epochs=1"],
}


@pytest.mark.parametrize(
    ("page", "written"),
    [
        ("../README.md", ["version_0/model.ckpt", "towns.png"]),
        ("own-problem.md", ["safe.ckpt.png", "plan.csv", "fund/version_0/result.json"]),
        ("tours.md", ["towns.png", "towns.json", "ni/version_0/result.json"]),
        ("commands.md", ["mine.yaml", "sweep/report/report.html"]),
        ("python.md", ["knapsack-safe.ckpt"]),
    ],
)
def test_a_page_runs(page, written, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    history = Path("examples/portfolio/history.csv")
    history.write_text("\n".join(history.read_text().splitlines()[:41]))
    for language, text in BLOCK.findall((ROOT / "docs" / page).read_text(encoding="utf-8")):
        if named := re.match(r"# (\w+\.\w+)\n", text):
            Path(named[1]).write_text(text)
        elif language == "python" and "SLURM" not in text:
            exec(text, {})
        elif language == "sh":
            for _, *words in map(shlex.split, text.splitlines()):
                main(words + [option for word in words for option in SHORTER.get(word, [])])
    assert all(Path("runs", name).exists() for name in written)


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, section in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / (target or page.name)
        assert linked.exists()
        if section:
            titles = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert section in [title.lower().replace(" ", "-") for title in titles]
