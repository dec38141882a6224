"""No command writes over what its user cannot make again, and updates at once all count."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import surefoot
from surefoot.cli import main

TASKS = Path(__file__).parents[1] / "fixtures/v2/tasks"
DECIDE = "decide --ckpt_path p.ckpt --input tomorrow.csv --output"
BACK_TEST = "backtest --start 2025-11-20 --forecaster linear --task"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A user's folder, with a policy that has not heard of the last two days."""
    folder = shutil.copytree(TASKS / "heating", tmp_path_factory.mktemp("user") / "home")
    history = pd.read_csv(folder / "history.csv")
    surefoot.Policy(folder / "task.yaml", forecaster="linear").fit(history[-372:-12]).save(folder / "p.ckpt")
    history[-12:-6].to_csv(folder / "first.csv", index=False)
    history[-6:].to_csv(folder / "second.csv", index=False)
    (folder / "own").mkdir()
    shutil.copy(folder / "history.csv", folder / "own/decisions.csv")
    shutil.copytree(TASKS.parent / "finished/version_0", folder / "run")
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


@pytest.mark.parametrize(
    "command",
    [
        *(f"{DECIDE} {output}" for output in ("history.csv", "new/../heating.lp", "task.yaml", "run/model.ckpt")),
        f"{DECIDE} run/config.yaml",
        "update --ckpt_path p.ckpt --input first.csv --output new/../history.csv",
        "update --ckpt_path p.ckpt --input first.csv --output second.csv",
        f"{BACK_TEST} task.yaml --output own",
        f"{BACK_TEST} task.yaml --output new/../run",
    ],
)
def test_a_command_refuses_an_output_that_would_cost_a_file(home, monkeypatch, refusal, command, tmp_path):
    monkeypatch.chdir(home := shutil.copytree(home, tmp_path / "home"))
    before = contents(home)
    assert "overwritten" in refusal(*command.split())
    assert contents(home) == before and not Path("new").exists()


def test_plans_replace_plans_whatever_their_name(home, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(home, tmp_path / "home"))
    for _ in range(2):
        main([*DECIDE.split(), "plans/history.csv"])
    assert pd.read_csv("plans/history.csv")["status"].tolist() == ["optimal"]


@pytest.mark.parametrize("name", ["history.csv", "first.csv"])
def test_a_policy_is_not_saved_over_a_table(home, name):
    with pytest.raises(surefoot.InputError, match="overwritten"):
        surefoot.load(home / "p.ckpt").save(home / name)


def test_two_updates_at_once_both_count_and_keep_the_mode_and_the_link(home, tmp_path):
    private = Path(shutil.copy(home / "p.ckpt", tmp_path))
    private.chmod(0o600)
    (link := tmp_path / "latest.ckpt").symlink_to(private.name)
    updates = [
        ["update", f"--ckpt_path={path}", f"--input={home / rows}", f"--output={path}"]
        for path, rows in [(link, "first.csv"), (private, "second.csv")]
    ]
    with ThreadPoolExecutor() as pool:
        list(pool.map(main, updates))
    assert surefoot.load(private).record["time"].dt.day.tolist()[-2:] == [29, 30]
    assert link.is_symlink() and private.stat().st_mode & 0o777 == 0o600
