"""Notices a user's own folder or file that hides one of our packages, such as a `solvers/` beside their script."""

import re
import sys
from importlib.util import find_spec
from pathlib import Path

from surefoot_base.errors import InputError

PACKAGES = ("datamodules", "solvers", "odece", "dtsp")
_HOME = Path(__file__).resolve().parents[1]


class ShadowedPackage(InputError, ImportError):
    """An import would find a user's code in place of ours."""


def require_own_packages() -> None:
    """Call this before importing any of `PACKAGES`. It runs none of their code, nor the user's."""
    if sys.argv[:1] == ["-m"] and "surefoot" in sys.orig_argv:
        return  # `python -m surefoot` is starting, and is about to take the working folder off the front of the path.
    for name in PACKAGES:
        found = find_spec(name)
        # A folder without an __init__.py has no origin, and gives way to an installed package.
        if found is None or found.origin is None:
            continue
        origin = Path(found.origin)
        place = origin.parent if found.submodule_search_locations else origin
        if place.resolve() != (_HOME / name).resolve():
            raise ShadowedPackage(
                f"{place} hides Surefoot's own package {name!r}, since Python finds it first. Rename it, for example "
                f"to my_{place.name}, and change your imports to match."
            )


def require_reachable(text: str) -> None:
    """Explain a class path such as `solvers.mine.Fund`, which leads into our package and not the user's folder.

    `text` is the path, or a message that quotes it.
    """
    for name, inner in re.findall(rf"(?<![\w.])({'|'.join(PACKAGES)})\.(\w+)", text):
        theirs, ours = Path.cwd() / name, _HOME / name
        if any((theirs / entry).exists() and not (ours / entry).exists() for entry in (inner, f"{inner}.py")):
            raise ShadowedPackage(
                f"{name}.{inner} cannot be imported from {theirs}, since Surefoot has a package {name!r} too. Rename "
                f"your folder, for example to my_{name}, and change the class path to match."
            )
