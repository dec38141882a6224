"""`lightning fit`, `validate`, `test` and `predict`: LightningCLI, with packaged configs and a run folder."""

import io
import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import ArgumentError, Namespace, set_parsing_settings
from lightning import LightningModule, Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from omegaconf.errors import OmegaConfBaseException

import odece
from odece import DecisionModule, SolverCallback
from surefoot.cli.config_files import ConfigParser, reference_error
from surefoot.cli.flags import short_error, with_plain_shares
from surefoot.cli.packaged_configs import find_config
from surefoot.cli.predictions import write_predictions
from surefoot.cli.run_callbacks import KeepModel, SaveLast, save_atomically
from surefoot.cli.run_files import claim_folder, folder_of, print_figures, write_result
from surefoot.cli.run_settings import RecordSettings, require_resumable
from surefoot_base.checkpoints import read_checkpoint
from surefoot_base.errors import InputError
from surefoot_base.migrations.runs import options_to_resume
from surefoot_base.quiet import quiet_lightning
from surefoot_base.trainable import Trainable


@quiet_lightning()
def run(arguments: Sequence[str]) -> None:
    """Run one of Lightning's verbs, given as the first argument."""
    set_parsing_settings(omegaconf_absolute_to_relative_paths=True)
    # A class can be given by its short name only once it has been imported.
    for name in odece.__all__:
        getattr(odece, name)
    _relaunch_as_module()
    try:
        SurefootCLI(
            args=[arguments[0], *_with_configs(with_plain_shares(arguments[1:]))],
            parser_class=ConfigParser,
            parser_kwargs={
                "parser_mode": "omegaconf+",
                "exit_on_error": False,
                "allow_abbrev": False,
                "prog": "lightning",
            },
            trainer_defaults={"devices": 1, "num_sanity_val_steps": 0, "enable_model_summary": False},
            seed_everything_default=11,
            save_config_callback=None,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )
    except MisconfigurationException as error:
        raise InputError(str(error)) from error


def _relaunch_as_module() -> None:
    """Lightning starts further processes by the name of the main module, and Windows' `lightning.exe` has none.

    That program is a zip archive, so Lightning would run `python -m __main__`.
    """
    program = sys.modules["__main__"]
    if program.__spec__ is not None and program.__spec__.name == "__main__":
        program.__spec__ = find_spec("surefoot.__main__")


@contextmanager
def _without_subclass_lists() -> Iterator[None]:
    """Any network or regressor may be a predictor, and the parser's help would list every one that it has met."""
    try:
        with redirect_stdout(printed := io.StringIO()):
            yield
    finally:
        print(re.sub(r",\s+known\s+subclasses:[^)]*", "", printed.getvalue()), end="")


def _with_configs(options: Sequence[str]) -> list[str]:
    """Find the configs, and slip a checkpoint's settings in after the first, so that overlays and options beat them."""
    words = [word for option in options for word in (option.split("=", 1) if option.startswith("--") else [option])]
    configs, checkpoint, rest = [], None, []
    remaining = iter(words)
    for word in remaining:
        if word in ("--config", "-c"):
            configs.append(str(find_config(next(remaining, ""))))
        elif word == "--ckpt_path":
            checkpoint = next(remaining, "")
        else:
            rest.append(word)
    if checkpoint is not None and checkpoint != "null":
        saved = read_checkpoint(checkpoint)
        model = {"class_path": saved["surefoot"]["class"], "init_args": saved.get("hyper_parameters", {})}
        settings = {"model": model, "ckpt_path": checkpoint}
        if not configs and (folder := folder_of(Path(checkpoint))):
            configs.append(str(folder / "config.yaml"))
            settings["trainer"] = {"default_root_dir": str(folder.parent)}
        configs.insert(1, json.dumps(settings))
        rest = [*options_to_resume(saved), *rest]
    return [word for config in configs for word in ("--config", config)] + rest


class SurefootCLI(LightningCLI):
    """Any LightningModule trains. A `Trainable` also gets its best model kept and finished, and its figures written."""

    def __init__(self, args: list[str], **options: Any) -> None:
        self.verb = args[0]
        with ExitStack() as self.claims:
            super().__init__(args=args, **options)

    def subcommands(self) -> dict[str, set[str]]:  # type: ignore[override]
        """Building the other verbs' parsers would only cost time."""
        return {self.verb: LightningCLI.subcommands()[self.verb]}

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_class_arguments(SolverCallback, "solver")

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        try:
            with _without_subclass_lists() if "--model.help" in args else nullcontext():
                super().parse_arguments(parser, args)
        except ArgumentError as error:
            raise short_error(error, self._parser(self.verb)._option_string_actions) from error
        except OmegaConfBaseException as error:
            raise reference_error(error) from error
        if self.verb != "fit" and not self.config[self.verb].ckpt_path:
            raise InputError(f"`{self.verb}` needs a trained model. Give a run's model.ckpt with --ckpt_path.")
        if self.config[self.verb].get("data") is None:
            raise InputError("There is no data to work on. Give a --config, such as configs/mdkp_weights.yaml.")

    def _parse_ckpt_path(self) -> None:
        """Lightning would let the checkpoint's settings beat the command line; see `_with_configs`."""

    def before_instantiate_classes(self) -> None:
        # A predictor given by class_path stays plain data, so that the checkpoint can rebuild it.
        settings = self.config[self.verb].model.get("init_args", Namespace())
        if isinstance(predictor := settings.get("predictor"), Namespace):
            given = predictor.get("init_args", Namespace()).as_dict() | (settings.predictor_args or {})
            settings.predictor, settings.predictor_args = predictor.class_path, given

    def instantiate_classes(self) -> None:
        try:
            super().instantiate_classes()
        except (TypeError, ValueError) as error:
            # The parser wraps a constructor's refusal in pages about the types that it tried.
            cause: BaseException = error
            while cause.__cause__ is not None and not isinstance(cause, InputError):
                cause = cause.__cause__
            raise InputError(str(cause)) from error

    def instantiate_trainer(self, **overrides: Any) -> Trainer:
        options = self.config_init[self.verb]
        settings = dict(vars(options.trainer))
        callbacks, loggers = _listed(settings["callbacks"]), _listed(settings["logger"])
        if isinstance(self.model, DecisionModule):
            callbacks.append(options.solver)
        if self.verb == "fit":
            self.folder = Path(settings["default_root_dir"] or "runs")
            if rank_zero_only.rank == 0:  # type: ignore[attr-defined]
                self.folder = self.claims.enter_context(claim_folder(self.folder, options.ckpt_path))
            self.kept = KeepModel()
            config = yaml.safe_load(self._parser(self.verb).dump(self.config[self.verb], skip_unset=False))
            callbacks += [RecordSettings(self.folder, config), self.kept]
            if settings["enable_checkpointing"] is not False:
                callbacks.append(SaveLast(self.folder / "checkpoints" / "last.ckpt"))
            if settings["logger"] is not False:
                loggers.insert(0, TensorBoardLogger(self.folder, name="", version="", default_hp_metric=False))
        else:
            settings["enable_checkpointing"] = False
        settings.update(callbacks=callbacks, logger=loggers or False)
        trainer = Trainer(**settings)
        _require_supported(trainer)
        return trainer

    def fit(self, ckpt_path: str | None, **options: Any) -> None:
        trainer, model = self.trainer, self.model
        if ckpt_path:
            require_resumable(ckpt_path, model)
        trainer.fit(ckpt_path=ckpt_path, **options)
        progress = {"steps": trainer.global_step, "seconds": self.kept.seconds, "history": self.kept.history}
        progress["kept_step"] = trainer.global_step
        if isinstance(model, Trainable):
            model.finish(trainer)
            progress["kept_step"] = trainer.global_step if model.kept_step is None else model.kept_step
        save_atomically(trainer, self.folder / "model.ckpt", weights_only=True)
        if isinstance(model, DecisionModule) and model.risk is not None and not model.keeps_best:
            # The margin came after the last validation, and settings should be chosen on the model as it is now.
            progress["validation"] = trainer.validate(model, datamodule=self.datamodule, verbose=False)[0]
        trainer.test(model, datamodule=self.datamodule, verbose=False)
        figures = model.figures() if isinstance(model, Trainable) else {}
        if trainer.is_global_zero:
            write_result(self.folder, figures | progress | {"total_seconds": self.kept.total_seconds})
            print_figures(figures)
            print(f"\nModel:  {self.folder / 'model.ckpt'}\nCurves: tensorboard --logdir {self.folder.parent}")

    def predict(self, model: LightningModule, **options: Any) -> None:
        if not isinstance(model, Trainable):
            self.trainer.predict(model, **options)
            return
        run = folder_of(Path(options["ckpt_path"]))
        root = Path(self.config[self.verb].trainer.default_root_dir or "runs")
        write_predictions(
            self.trainer, model, run if run and run.parent.resolve() == root.resolve() else root, **options
        )


def _require_supported(trainer: Trainer) -> None:
    if trainer.precision in ("16-true", "bf16-true", "64-true"):
        raise InputError(f"The precision {trainer.precision} would change the data's. Use 32-true or bf16-mixed.")
    if getattr(trainer.strategy, "_start_method", "popen") != "popen":
        raise InputError("Spawned or forked processes would lose the kept model. Use --trainer.strategy ddp.")


def _listed(value: Any) -> list[Any]:
    """A trainer option that may be one object, several, or a switch."""
    return list(value) if isinstance(value, list | tuple) else [] if value in (None, True, False) else [value]
