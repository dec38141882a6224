"""The `surefoot` and `lightning` programs. A verb's module is imported only when it is called, so help is quick."""

import atexit
import gc
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from surefoot_base.errors import InputError, suggestion
from surefoot_base.shadowing import require_own_packages

LIGHTNING_VERBS = {
    "fit": "Train from --config, then test the kept model",
    "validate": "Measure a checkpoint on the validation split",
    "test": "Measure a checkpoint on the test split",
    "predict": "Write a checkpoint's predictions for the test split",
}
VERBS = {
    "calibrate": "Give a model the safety margin that meets a stated risk",
    "decide": "Write a decision for each instance of a table",
    "update": "Give a model the outcomes since it last heard",
    "backtest": "Show what a task's policy would have done on its history",
    "route": "Find tours for a TSPLIB, CSV or one-instance-a-line file",
    "sweep": "Train a grid of settings times seeds",
    "report": "Turn run folders into tables and figures",
    "configs": "List the packaged configs, or copy one out",
}
"""Each is the typed function of that name in `surefoot/cli/verbs/<name>.py`, whose signature gives the flags."""

_HELP = {"-h", "--help"}
_LIGHTNING_HELP = """usage: lightning {verb} --config CONFIG [--config OVERLAY] [OPTIONS]

{purpose}.

  --config FILE                   A path, or one of `surefoot configs`. Later ones beat earlier ones
  --ckpt_path FILE                A run's checkpoints/last.ckpt to resume, or its model.ckpt to measure
  --trust MODULE                  Let the checkpoint import this module of yours
  --seed_everything N             Seeds the model and the data
  --model.NAME VALUE              Such as --model.alpha 0.8
  --data.NAME VALUE               Such as --data.task task.yaml, or --data.heuristic fi
  --solver.backend auto|scip      How predicted problems are solved
  --trainer.default_root_dir DIR  Where runs go; by default, runs
  --trainer.NAME VALUE            Any of Lightning's, such as --trainer.max_epochs 5

  --print_config                  Show each setting's value, and stop
  --model.help CLASS              Describe the settings of a class, such as odece.Recipe. Likewise --data.help
  --full_help                     Describe all other options"""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input ends with a short message and a non-zero status."""
    if arguments is None:
        _collect_garbage_less()
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    verbs = LIGHTNING_VERBS | VERBS
    if not arguments or arguments[0] in _HELP:
        print("usage: surefoot VERB [OPTIONS], or surefoot VERB --help\n")
        print("\n".join(f"  {verb:<10} {purpose}" for verb, purpose in verbs.items()))
        print("\nA checkpoint imports a module of your own only if you name it: add --trust MODULE to any verb.")
        return
    if arguments[0] in LIGHTNING_VERBS and _HELP & set(arguments):
        print(_LIGHTNING_HELP.format(verb=arguments[0], purpose=verbs[arguments[0]]))
        return
    # Last on the path, so that a user's own classes are found and their own `solvers/` cannot hide ours. The variable
    # keeps the working folder from coming first in the processes of a sweep or of other devices.
    sys.path.append(str(Path.cwd()))
    os.environ["PYTHONSAFEPATH"] = "1"
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        with _stopping_on_sigterm():
            _run(arguments)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)


def _collect_garbage_less() -> None:
    """Python would go through the objects of torch's imports many times, and again at exit: a third of a short run."""
    gc.set_threshold(20_000, 20, 100)
    atexit.register(gc.freeze)


@contextmanager
def _stopping_on_sigterm() -> Iterator[None]:
    """Lightning would only note the signal, and then end with the status of a success, or not at all."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(number: int, _: object) -> None:
        print("Terminated.", file=sys.stderr)
        sys.exit(128 + number)

    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _run(arguments: list[str]) -> None:
    from surefoot.cli.trust import trusting_as_told

    require_own_packages()
    with trusting_as_told(arguments, arguments[0] in LIGHTNING_VERBS) as others:
        _dispatch(others)


def _dispatch(arguments: list[str]) -> None:
    if arguments[0] in LIGHTNING_VERBS:
        words = ["--help" if word == "--full_help" else word for word in arguments]
        import_module("surefoot.cli.lightning_cli").run(words)
    elif arguments[0] in VERBS:
        import_module("surefoot.cli.flags").call_verb(arguments[0], arguments[1:])
    else:
        raise InputError(f"There is no command {arguments[0]!r}.{suggestion(arguments[0], LIGHTNING_VERBS | VERBS)}")
