"""The callbacks that keep a run's best model, and the checkpoint to resume it from."""

import math
import sys
import time
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint

from surefoot_base.files import replacing
from surefoot_base.trainable import Candidates, Trainable

SAVE_EVERY_SECONDS = 300
_OF_BEST = ("least", "step", "weights")


def save_atomically(trainer: Trainer, path: Path, weights_only: bool = False) -> None:
    """Every rank must call this; the first writes."""
    if not trainer.is_global_zero:
        trainer.save_checkpoint(path, weights_only=weights_only)
        return
    with replacing(path) as temporary:
        trainer.save_checkpoint(temporary, weights_only=weights_only)


class KeepModel(Callback):
    """Remembers the weights with the least `module.monitor`, each validation's figures, and the time spent training.

    All of it travels in `last.ckpt`, so that one file is enough to resume.
    """

    def __init__(self) -> None:
        self.best = Candidates()
        self.history: list[dict[str, float]] = []
        self.seconds = 0.0
        """Spent in training, by all the runs that led to this one."""
        self.earlier_seconds, self.began = 0.0, time.perf_counter()

    @property
    def total_seconds(self) -> float:
        """With the labelling, the first regression, the calibration and the test."""
        return self.earlier_seconds + time.perf_counter() - self.began

    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.clock = time.perf_counter()

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        self._tick()

    def on_fit_end(self, trainer: Trainer, module: LightningModule) -> None:
        """This comes before the module's own hook, which may finish the model."""
        self._tick()
        if self.best.weights is not None and isinstance(module, Trainable) and not module.keeps_best:
            self.best.restore(module)
            module.kept_step = self.best.step

    def _tick(self) -> None:
        now = time.perf_counter()
        self.seconds, self.clock = self.seconds + now - self.clock, now

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.sanity_checking or trainer.state.fn != "fit":
            return
        logged = {name: float(value) for name, value in trainer.callback_metrics.items()}
        self.history.append({"epoch": trainer.current_epoch} | {k: v for k, v in logged.items() if k.startswith("val")})
        if isinstance(module, Trainable) and not module.keeps_best:
            self.best.consider(module, logged.get(module.monitor or "", math.nan), module.global_step)

    def state_dict(self) -> dict[str, Any]:
        times = {"seconds": self.seconds, "total_seconds": self.total_seconds}
        return {name: getattr(self.best, name) for name in _OF_BEST} | times | {"history": self.history}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.best.load({name: state[name] for name in _OF_BEST})
        self.history, self.seconds = state["history"], state["seconds"]
        self.earlier_seconds = state.get("total_seconds", self.seconds)


class SaveLast(Checkpoint):
    """Writes the checkpoint to resume from: after each epoch, every few minutes within one, and at a limit."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.saved_at = time.monotonic()
        self.cut_short = False

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        batches = trainer.fit_loop.epoch_loop.batch_idx + 1
        if trainer.is_last_batch or batches == trainer.num_training_batches:
            return
        self.cut_short = trainer.should_stop or trainer.global_step == trainer.max_steps
        # A checkpoint would lose the gradients that wait for a step.
        if batches % trainer.accumulate_grad_batches:
            return
        if self.cut_short or trainer.strategy.broadcast(time.monotonic() - self.saved_at > SAVE_EVERY_SECONDS):
            self._save(trainer)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        # Resuming under `max_steps`, Lightning ends the last epoch again, and would count it twice toward `max_epochs`.
        for epochs in (trainer.fit_loop.epoch_progress.total, trainer.fit_loop.epoch_progress.current):
            epochs.processed = min(epochs.processed, epochs.started)  # type: ignore[attr-defined]
        # Lightning also ends an epoch that was cut short, and a checkpoint from here would skip the rest of it.
        if not self.cut_short:
            self._save(trainer)

    def on_exception(self, trainer: Trainer, module: LightningModule, exception: BaseException) -> None:
        if isinstance(exception, KeyboardInterrupt | SystemExit) and self.path.exists():
            print(f"\nTo go on: lightning fit --ckpt_path {self.path}", file=sys.stderr)

    def _save(self, trainer: Trainer) -> None:
        save_atomically(trainer, self.path)
        self.saved_at = time.monotonic()

    def state_dict(self) -> dict[str, Any]:
        """torch's generators, which dropout and sampling draw from."""
        on_gpu = torch.cuda.get_rng_state() if torch.cuda.is_initialized() else None
        return {"generator": torch.get_rng_state(), "gpu_generator": on_gpu}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        torch.set_rng_state(state["generator"])
        if state.get("gpu_generator") is not None and torch.cuda.is_available():
            torch.cuda.set_rng_state(state["gpu_generator"])
