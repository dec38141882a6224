"""The configs that come with the package."""

from pathlib import Path

from surefoot_base.errors import InputError, suggestion

_HERE = Path(__file__).parents[1]
# A wheel carries them inside the package, and a checkout beside it.
CONFIGS = _HERE / "configs" if (_HERE / "configs").is_dir() else _HERE.parent / "configs"


def packaged_configs() -> dict[str, Path]:
    """Each config by the name that `--config` takes."""
    return {f"configs/{path.relative_to(CONFIGS).as_posix()}": path for path in sorted(CONFIGS.rglob("*.yaml"))}


def find_config(name: str | Path) -> Path:
    """The file of that name, or else the packaged config."""
    return Path(name) if Path(name).is_file() else packaged_config(name)


def packaged_config(name: str | Path) -> Path:
    path, packaged = Path(name), packaged_configs()
    for candidate in (path.as_posix(), f"configs/{path.as_posix()}"):
        if candidate in packaged:
            return packaged[candidate]
    raise InputError(f"{name}: no such config.{suggestion(str(name), packaged)} `surefoot configs` lists ours.")
