import json
import os
from pathlib import Path

import pytest
from hypothesis import Phase, settings

from surefoot.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.register_profile("slow", settings.get_profile("seeded"), max_examples=4, phases=[Phase.generate])
settings.load_profile("seeded")

# Test processes run side by side, and small tensors gain nothing from threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["SUREFOOT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data with known answers."""
    if not os.environ.get("SUREFOOT_TEST_DATA"):
        pytest.skip("SUREFOOT_TEST_DATA is not set")
    return Path(os.environ["SUREFOOT_TEST_DATA"])


@pytest.fixture(scope="session")
def fit(tmp_path_factory):
    """Runs `lightning fit` with the given options in this process, and returns the run folder."""

    def run(*options):
        root = tmp_path_factory.mktemp("runs")
        quiet = ["--trainer.default_root_dir", root, "--trainer.enable_progress_bar", "false"]
        main([str(word) for word in ["fit", *options, *quiet]])
        (result,) = root.glob("*/result.json")
        return result.parent

    return run


@pytest.fixture
def refusal(capsys):
    """Runs a command that must fail cleanly, and returns its message."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in arguments])
        assert stop.value.code == 2
        message = capsys.readouterr().err.rpartition("error: ")[2]
        assert 0 < len(message) < 600
        return message

    return run


@pytest.fixture(scope="session")
def figures():
    """Reads a run folder's result, less the clock's part in it."""
    clocked = dict.fromkeys(["seconds", "total_seconds", "predict_seconds"])
    return lambda folder: json.loads((folder / "result.json").read_text()) | clocked


@pytest.fixture(scope="session")
def small_knapsack():
    """Options for a run of a second."""
    sizes = {"items": 12, "train": 96, "validation": 32, "calibration": 200, "test": 51}
    options = [f"--data.{name}={size}" for name, size in sizes.items()]
    return ["--config", "configs/mdkp_weights.yaml", "--trainer.max_epochs=4", "--model.standardise=true", *options]


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="session")
def small_runs(small_knapsack):
    """Options for a short run of each kind of model, with 51 test instances."""
    sizes = {"nodes": 7, "train_instances": 96, "val_instances": 9, "test_instances": 51, "eval_batch_size": 5}
    tours = [f"--data.{name}={size}" for name, size in sizes.items()]
    tours += ["--data.heuristic=nn", "--data.batch_size=16", "--model.width=16", "--trainer.max_epochs=3"]
    each_epoch = ["--trainer.val_check_interval=1.0", "--trainer.check_val_every_n_epoch=1"]
    return {
        "odece": small_knapsack,
        "recipe": [*small_knapsack, "--config=configs/odece/recipe.yaml", "--model.regression_steps=50"],
        "published": ["--config=configs/tsp20.yaml", *tours],
        "geometric": ["--config=configs/tsp20_fast.yaml", *tours, *each_epoch],
    }
