"""A routing task file, which names a planners' log and the tables around it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from datamodules.readers.mappings import folded, read_mapping
from datamodules.readers.rows import TABLE_SUFFIXES
from surefoot_base.errors import InputError

FILES = ("log", "matrix", "stops", "orders", "fleet")
KEYS = (*FILES, "depot", "refit_every")
REFIT_EVERY = 7
ROUTING_TASK = "a routing task file, with lines such as `log: log.csv`, `matrix: costs.csv` and `depot: Bakery`"


@dataclass(frozen=True)
class RoutingTask:
    """The task's keys. Paths in the file count from its own folder."""

    path: Path
    log: Path
    depot: str
    matrix: Path | None = None
    stops: Path | None = None
    orders: Path | None = None
    fleet: Path | None = None
    refit_every: int | None = None

    @property
    def files(self) -> list[Path]:
        return [self.path, *filter(None, (getattr(self, key) for key in FILES))]


def read_task_file(path: str | Path, needed: str = ROUTING_TASK) -> dict[str, Any]:
    """A task file's content. For another kind of file, such as the log, the error says what is `needed`."""
    try:
        return read_mapping(path, as_text=True)
    except InputError as error:
        suffix = Path(path).suffix.lower()
        if suffix in (".yaml", ".yml") or not Path(path).is_file():
            raise
        fault = f"{path}: is a table." if suffix in TABLE_SUFFIXES else str(error)
        raise InputError(f"{fault} What is needed here is {needed}.") from error


def read_routing_task(path: str | Path) -> RoutingTask:
    content = folded(str(path), read_task_file(path), KEYS)
    for key, value in content.items():
        if not isinstance(value, str) or not value:
            raise InputError(f"{path}: `{key}` needs one value, not {value!r}.")
    for key in ("log", "depot"):
        if key not in content:
            raise InputError(f"{path}: a routing task needs `{key}`.")
    if "matrix" not in content and "stops" not in content:
        raise InputError(f"{path}: a routing task needs `matrix`, a table of costs, or `stops`, with coordinates.")
    every = content.get("refit_every")
    if every is not None and not (every.isdecimal() and int(every) > 0):
        raise InputError(f"{path}: `refit_every` must be a whole number of days, at least 1, not {every!r}.")
    files = {key: Path(path).parent / content[key] for key in FILES if key in content}
    return RoutingTask(Path(path), depot=content["depot"], refit_every=every and int(every), **files)
