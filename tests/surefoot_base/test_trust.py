import shutil
import sys
import zipfile
from pathlib import Path

import pytest
import torch
from torch import nn

import surefoot
from surefoot.cli import main
from surefoot_base import archives
from surefoot_base.checkpoints import files_named_by, read_checkpoint
from surefoot_base.classes import import_class, trusting
from surefoot_base.errors import InputError

V2 = Path(__file__).parents[1] / "fixtures/v2"
MINE = """
from pathlib import Path
from odece.forecasting.predictors import MLP

Path("imported").touch()

class Net(MLP):
    def __init__(self, in_features, out_features):
        super().__init__(in_features, out_features, smooth=True, skip=True)

class Other:
    def __init__(self, **arguments):
        Path("built").touch()
"""


@pytest.fixture(autouse=True)
def beside_a_module(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "tests").symlink_to(V2.parents[1])
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in ("mine", "shop", "shop.nets"):
        sys.modules.pop(name, None)


def stored(**settings):
    checkpoint = read_checkpoint(V2 / "blend.ckpt")
    checkpoint["hyper_parameters"] |= settings
    torch.save(checkpoint, "model.ckpt")
    return "model.ckpt"


def test_a_checkpoint_imports_a_module_only_once_it_is_named(refusal):
    decide = ["decide", "--ckpt_path", stored(predictor="mine.Net"), "--output=plan.csv"]
    decide += ["--input", str(V2 / "tasks/blend/tomorrow.csv")]
    assert "--trust mine" in refusal(*decide) and "--trust mine" in refusal(*decide, "--trust=mine2")
    with pytest.raises(InputError, match=r'trust=\["mine"\]'):
        surefoot.load("model.ckpt")
    assert not Path("imported").exists()
    main([*decide, "--trust", "other,mine"])
    assert Path("plan.csv").exists() and surefoot.load("model.ckpt").certificate


@pytest.mark.parametrize(
    "settings",
    [
        {"predictor": "mine.Other"},
        {"predictor_args": {"hidden": {"class_path": "mine.Other"}}},
        {"predictor_args": '{"hidden": {"class_path": "mine.Other"}}'},
    ],
)
def test_a_trusted_module_does_not_let_in_any_class(refusal, settings):
    data = "--config=configs/table.yaml", f"--data.task={V2}/tasks/blend/task.yaml"
    assert "mine.Other" in refusal("test", "--ckpt_path", stored(**settings), *data, "--trust=mine")
    assert not Path("built").exists()


@pytest.mark.parametrize("setting", ["mine.Net", "[{class_path: mine.Other}]", "${oc.decode:mine}.Net"])
def test_the_config_beside_a_checkpoint_is_no_more_trusted(refusal, setting):
    run = shutil.copytree(V2 / "stopped/version_0", Path("run"))
    config = (run / "config.yaml").read_text()
    (run / "config.yaml").write_text(config.replace("callbacks: null", f"callbacks: {setting}"))
    assert "mine" in refusal("fit", "--ckpt_path", run / "checkpoints/last.ckpt")
    assert not Path("imported").exists()


def test_what_the_callers_own_config_names_is_trusted(capsys):
    Path("own.yaml").write_text("model: {init_args: {predictor: mine.Net}}")
    data = "--config=configs/table.yaml", "--config=own.yaml", f"--data.task={V2}/tasks/blend/task.yaml"
    main(["test", "--ckpt_path", stored(predictor="mine.Net"), *data, "--trainer.limit_test_batches=1"])
    assert "test/regret" in capsys.readouterr().out


def test_an_imported_package_does_not_let_in_its_other_modules():
    Path("shop").mkdir()
    Path("shop/__init__.py").touch()
    Path("shop/nets.py").write_text(MINE)
    __import__("shop")
    for path in ("shop.nets.Net", "shop.nets", "this.Net", "numpy.f2py.__main__.Net"):
        with trusting(), pytest.raises(InputError, match="If you trust it"):
            import_class(path, nn.Module)
    with trusting("shop"), trusting():
        assert import_class("shop.nets.Net", nn.Module).__name__ == "Net"


def test_a_checkpoint_names_the_files_that_it_was_made_from():
    named = {Path(path).name for path in files_named_by(read_checkpoint(V2 / "blend.ckpt"))}
    assert named == {"task.yaml", "blend.lp", "history.csv"}


@pytest.mark.parametrize("kind", ["packed", "repeated", "spread"])
def test_a_small_checkpoint_that_would_fill_the_memory_is_refused(kind, monkeypatch):
    monkeypatch.setattr(archives, "MAX_GROWTH", 1 << 20)
    nested = [0]
    for _ in range(60):
        nested = [nested, nested]
    torch.save({"part": nested if kind == "repeated" else torch.zeros(1).expand(10**10)}, "model.ckpt")
    if kind == "packed":
        with zipfile.ZipFile("model.ckpt", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("model/data.pkl", bytes(2 << 20))
    with pytest.raises(InputError, match="the limit"):
        read_checkpoint("model.ckpt")
