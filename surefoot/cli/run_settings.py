"""What must stay the same when a run resumes. Its optimiser, best score and place in the data belong to those."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import Logger, TensorBoardLogger
from tensorboard.plugins.hparams.summary_v2 import hparams_pb

from surefoot.cli.run_files import DATA_PATHS, flat_settings, write_config
from surefoot_base.checkpoints import plain, read_checkpoint
from surefoot_base.classes import path_of
from surefoot_base.errors import InputError

_FREE_OF_MODEL = ("confidence", "patience", "target", "offset", "offsets", "compare_targets", "compile", "bf16")
_FREE_OF_DATA = (
    *DATA_PATHS,
    *("threads", "eval_batch_size", "calibration", "test", "test_instances", "test_optima", "optimal_test_tours"),
)


def require_resumable(path: str, module: LightningModule) -> None:
    checkpoint = read_checkpoint(path)
    if "optimizer_states" not in checkpoint:
        raise InputError(f"{path}: a finished model cannot resume. Give its run's checkpoints/last.ckpt.")
    _require_same(
        _named("model", checkpoint["surefoot"]["class"], checkpoint.get("hyper_parameters", {}), _FREE_OF_MODEL),
        _named("model", path_of(type(module)), plain(module.hparams), _FREE_OF_MODEL),
    )


class RecordSettings(Callback):
    """Holds a checkpoint to this run's data and devices, and only then marks the folder as this run's."""

    def __init__(self, folder: Path, config: dict[str, Any]) -> None:
        self.folder, self.config = folder, config
        self.settings = _named("data", config["data"]["class_path"], config["data"].get("init_args", {}), _FREE_OF_DATA)

    def setup(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        self.settings["a number of processes of"] = trainer.world_size

    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.is_global_zero:
            write_config(self.folder, self.config)
            (self.folder / "result.json").unlink(missing_ok=True)
            for logger in trainer.loggers:
                _log_settings(logger, self.config)

    def state_dict(self) -> dict[str, Any]:
        return self.settings

    def load_state_dict(self, state: dict[str, Any]) -> None:
        _require_same(state, self.settings)


def _log_settings(logger: Logger, config: dict[str, Any]) -> None:
    """Give a logger the run's settings, which TensorBoard shows in its table of hyperparameters."""
    given = {name: value for name, value in flat_settings(config).items() if value is not None}
    settings = {name: value if isinstance(value, int | float) else str(value) for name, value in given.items()}
    logger.log_hyperparams(settings)
    if isinstance(logger, TensorBoardLogger):
        # Lightning's own entry would fix the table's columns, and so hide the settings that only other runs have.
        logger.experiment.file_writer.add_summary(hparams_pb(settings))


def _named(part: str, kind: str, settings: Mapping[str, Any], free: tuple[str, ...]) -> dict[str, Any]:
    fixed = (name for name in settings if name not in free and not name.startswith("_"))
    return {part: kind.rpartition(".")[2]} | {f"{part}.{name}": settings[name] for name in fixed}


def _require_same(saved: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    for name, value in saved.items():
        if now.get(name) != value:
            raise InputError(f"A run with {name} {value!r} cannot resume with {now.get(name)!r}.")
