"""Tables in pandas DataFrames and Parquet files. Every row is kept, in its order."""

import io
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from datamodules.readers.cells import Cells, MixedCells, as_text
from datamodules.readers.grids import Grid
from datamodules.readers.names import fold
from surefoot_base.errors import InputError
from surefoot_base.extras import import_extra
from surefoot_base.files import read_bytes


def read_frame(frame: object) -> Grid:
    """The columns, after the named levels of the index that no column repeats."""
    if not isinstance(frame, pd.DataFrame):
        hint = " For one row, write frame.iloc[[0]]." if isinstance(frame, pd.Series) else ""
        raise InputError(f"A table must be a pandas DataFrame or a path, not a {type(frame).__name__}.{hint}")
    columns = [(_title(label), series) for label, series in frame.items()]
    taken = {fold(title) for title, _ in columns}
    levels = [
        (_title(name), pd.Series(frame.index.get_level_values(level)))
        for level, name in enumerate(frame.index.names)
        if name is not None and fold(_title(name)) not in taken
    ]
    titled = levels + columns
    return Grid([title for title, _ in titled], [_SeriesCells(series) for _, series in titled], frame.index.tolist())


def read_parquet(path: str | Path) -> Grid:
    """Rows are counted from 1."""
    arrow = import_extra("pyarrow", "parquet", path)
    source = Path(path) if Path(path).is_dir() else io.BytesIO(read_bytes(path))
    try:
        frame = pd.read_parquet(source, engine="pyarrow")
    except (OSError, ValueError, arrow.ArrowException) as error:
        raise InputError(f"{path}: cannot be read as Parquet: {error}") from error
    return read_frame(frame)._replace(labels=range(1, len(frame) + 1))


def _title(label: object) -> str:
    return " ".join(filter(None, map(as_text, label))) if isinstance(label, tuple) else as_text(label)


class _SeriesCells(Cells):
    """A DataFrame's column. Text is made only when it is asked for."""

    def __init__(self, series: pd.Series) -> None:
        self._series = series
        self._numeric = pd.api.types.is_any_real_numeric_dtype(series.dtype)

    @cached_property
    def _values(self) -> MixedCells:
        values = self._series.to_numpy(dtype=object, copy=True)
        values[self._series.isna().to_numpy()] = None
        return MixedCells(values.tolist())

    @cached_property
    def text(self) -> list[str]:
        if pd.api.types.is_object_dtype(self._series.dtype):
            return self._values.text
        codes, distinct = self._series.factorize()
        # Through numpy, a float32 keeps its short spelling. The code of a missing cell is -1.
        spellings = [*map(as_text, distinct.to_numpy() if self._numeric else distinct), ""]
        return [spellings[code] for code in codes.tolist()]

    @cached_property
    def stored(self) -> np.ndarray | None:
        if self._numeric:
            return self._series.to_numpy(dtype=np.float64, na_value=np.nan)
        return self._values.stored if self._series.dtype.kind == "O" else None

    @cached_property
    def stamps(self) -> np.ndarray | None:
        series = self._series
        if isinstance(series.dtype, pd.PeriodDtype):
            series = series.dt.start_time
        if series.dtype.kind != "M":
            return None
        return pd.DatetimeIndex(series).tz_localize(None).to_numpy().astype("datetime64[s]")

    @cached_property
    def written(self) -> list[str]:
        return [""] * len(self._series) if self._numeric else super().written
