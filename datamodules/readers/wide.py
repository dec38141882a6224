"""Turns a wide table, which has a column for each date, into a long one."""

from itertools import compress

from datamodules.readers.cells import Cells, MixedCells
from datamodules.readers.dates import are_times
from datamodules.readers.grids import Grid
from datamodules.readers.names import fold


def lengthened(grid: Grid, time: str, value: str) -> Grid:
    """The table with a row for each cell under a date, in the columns `time` and `value`. Others stay as they are.

    An empty cell gives no row, unless its whole column is empty, as that of a date still to be decided is.
    """
    if {fold(time), fold(value)} & set(map(fold, grid.header)):
        return grid
    dated = dict(compress(enumerate(grid.header), are_times(grid.header)))
    if not dated:
        return grid
    cells = []
    for place in dated:
        text = grid.columns[place].text
        cells += [(row, place) for row, cell in enumerate(text) if cell] or [(row, place) for row in range(len(text))]
    kept = [place for place in range(len(grid.header)) if place not in dated]
    values = [column.values for column in grid.columns]
    columns: list[Cells] = [MixedCells([values[place][row] for row, _ in cells]) for place in kept]
    columns.append(Cells([dated[place] for _, place in cells]))
    columns.append(MixedCells([values[place][row] for row, place in cells]))
    return grid._replace(
        header=[*(grid.header[place] for place in kept), time, value],
        columns=columns,
        source_rows=[row for row, _ in cells],
        labels=[f"{grid.labels[row]}, under {dated[place]}" for row, place in cells],
    )
