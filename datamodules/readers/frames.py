"""Tables in DataFrames and Parquet files. Every row is kept, in its order."""

import io
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from datamodules.readers.cells import EXACT_BELOW, Cells, MixedCells, Stamps, as_text
from datamodules.readers.grids import Grid
from datamodules.readers.names import fold
from surefoot_base.errors import InputError
from surefoot_base.extras import import_extra
from surefoot_base.files import read_bytes


def as_pandas(frame: object) -> pd.DataFrame:
    """A frame of pandas, polars, Arrow or their like. Arrow's types keep whole numbers exact beside a null."""
    if hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns") and not isinstance(frame, pd.DataFrame):
        frame = import_extra("pyarrow", "parquet", "the table").table(frame).to_pandas(types_mapper=pd.ArrowDtype)
    if not isinstance(frame, pd.DataFrame):
        hint = " For one row, write frame.iloc[[0]]." if isinstance(frame, pd.Series) else ""
        raise InputError(f"A table must be a DataFrame or a path, not a {type(frame).__name__}.{hint}")
    return frame


def read_frame(source: object) -> Grid:
    """The columns, after the named levels of the index that no column repeats."""
    frame = as_pandas(source)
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
        frame = pd.read_parquet(source, engine="pyarrow", dtype_backend="pyarrow")
    except (OSError, ValueError, arrow.ArrowException) as error:
        raise InputError(f"{path}: cannot be read as Parquet: {error}") from error
    return read_frame(frame)._replace(labels=range(1, len(frame) + 1))


def _title(label: object) -> str:
    return " ".join(filter(None, map(as_text, label))) if isinstance(label, tuple) else as_text(label)


def _from_arrow(series: pd.Series) -> pd.Series:
    """A column in pandas' own types, since pandas can do little with some of Arrow's, such as `string_view`."""
    values = series.array.__arrow_array__()
    if series.dtype.kind in "iu":
        return series
    if series.dtype.kind in "fM" or "pandas.period" in str(values.type):
        return values.to_pandas(date_as_object=False)
    return pd.Series(values.to_pylist(), dtype=object)


class _SeriesCells(Cells):
    """A DataFrame's column. Text is made only when it is asked for."""

    def __init__(self, series: pd.Series) -> None:
        if isinstance(series.dtype, pd.ArrowDtype):
            series = _from_arrow(series)
        self._series = series
        self._numeric = pd.api.types.is_any_real_numeric_dtype(series.dtype)

    @cached_property
    def _values(self) -> MixedCells:
        values = self._series.to_numpy(dtype=object, copy=True)
        values[self._series.isna().to_numpy()] = None
        return MixedCells(values.tolist())

    @property
    def values(self) -> Sequence[object]:
        return self._values.values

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
    def stamps(self) -> Stamps | None:
        series = self._series
        if isinstance(series.dtype, pd.PeriodDtype):
            series = series.dt.start_time
        if series.dtype.kind != "M" or series.isna().any():
            return None
        stamps = pd.DatetimeIndex(series)
        wall = stamps.tz_localize(None)
        offsets = np.full(len(wall), np.nan) if stamps.tz is None else (wall - stamps.tz_convert(None)).total_seconds()
        return Stamps(wall.to_numpy().astype("datetime64[s]"), np.asarray(offsets))

    def rounded(self) -> np.ndarray:
        if self._series.dtype.kind == "f":
            exact_below = EXACT_BELOW if self._series.dtype.itemsize == 8 else 2**24
            return np.flatnonzero(np.abs(np.asarray(self.stored)) >= exact_below)
        return self._values.rounded() if pd.api.types.is_object_dtype(self._series.dtype) else super().rounded()

    @cached_property
    def written(self) -> list[str]:
        return [""] * len(self._series) if self._numeric else super().written
