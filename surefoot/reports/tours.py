"""The Decision Transformer paper's Tables 1 to 3, their costs in Tables 10 to 12, and Table 9's times."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from surefoot.reports import tours_paper as paper
from surefoot.reports.document import NONE, NOT_RUN, Cell, Number, Table
from surefoot.reports.records import Record, one_for_each_seed, variants

_AXES = ("data.nodes", "model.nodes", "data.heuristic", "data.file", "model.alpha", "model.cloning")
_HEURISTICS = ("nn", "ni", "fi", "sa")
_ALPHA = 0.99
_FIELDS = {"gap": ("gap_percent", "gap_sd"), "length": ("length", "length_sd")}


def tour_parts(records: Sequence[Record]) -> Iterator[Table]:
    """A set of tables for each budget, or other setting, under which the grid was run."""
    for difference, group in variants(records, ignoring=_AXES).items():
        grid = _Grid(group)
        tables = [grid.methods("gap"), grid.returns("gap"), grid.offsets("gap"), grid.times()]
        for table in [*tables, grid.methods("length"), grid.returns("length"), grid.offsets("length")]:
            yield table._replace(title=f"TSP, {table.title}" + (f" [{difference}]" if difference else ""))


class _Grid:
    """Runs by size, source of tours and alpha. Behaviour cloning has the alpha None."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.cells: dict[tuple[int | str, str, float | None], list[Record]] = {}
        for record in records:
            settings = record.settings
            alpha = None if settings["model.cloning"] else settings["model.alpha"]
            key = (
                _mixture(settings["data.nodes"]),
                str(settings["data.file"] or _mixture(settings["data.heuristic"])),
                alpha,
            )
            self.cells[key] = one_for_each_seed([*self.cells.get(key, []), record])
        sizes = {*paper.SIZES, *(size for size, _, _ in self.cells)}
        self.sizes = sorted(sizes, key=lambda size: (isinstance(size, str), size))
        self.sources = list(dict.fromkeys([*_HEURISTICS, *(source for _, source, _ in self.cells)]))
        self.alphas = sorted({*paper.ALPHAS, *(alpha for _, _, alpha in self.cells if alpha is not None)})
        self.seeds = max(map(len, self.cells.values()))
        steps = sorted({record.result["steps"] for record in records})
        tested = min(record.result["instances"] for record in records)
        budget = f"{steps[0]}" if len(steps) == 1 else f"{steps[0]} to {steps[-1]}"
        self.note = (
            f"Means ± deviations over {tested} test instances. Seeds: {self.seeds}, unless marked. Budget: {budget} "
            f"steps of {records[0].settings['data.batch_size']} tours; the paper's is 2,000,000 steps of 1,000."
        )

    def methods(self, measure: str) -> Table:
        theirs = paper.GAPS if measure == "gap" else paper.LENGTHS
        rows = []
        if measure == "length":
            ours = [self._cell(self._any(size), measure, prefix="optimal_") for size in self.sizes]
            rows.append(["Optimal", *self._beside(ours, paper.OPTIMAL_LENGTHS)])
        for source in self.sources:
            methods = {
                "Original": [self._cell(self._any(size, source), measure, prefix="heuristic_") for size in self.sizes],
                "BC": [self._cell(self._runs(size, source, None), measure) for size in self.sizes],
                "DT": [self._cell(self._runs(size, source), measure, "predicted") for size in self.sizes],
            }
            for method, ours in methods.items():
                rows.append([f"{_shown(source)}, {method}", *self._beside(ours, theirs.get((source, method)))])
        title = "Table 1: gaps in percent" if measure == "gap" else "Table 10: lengths"
        return Table(title, self.note, self._header("Data and method"), rows)

    def returns(self, measure: str) -> Table:
        theirs = paper.GAPS_BY_RETURN if measure == "gap" else paper.LENGTHS_BY_RETURN
        columns = {"Zero": (_ALPHA, "zero"), "Mean": (_ALPHA, "mean")}
        columns |= {f"Alpha {alpha}": (alpha, "predicted") for alpha in self.alphas}
        rows = []
        for size in (size for size in self.sizes if size in (20, 50) or self._any(size)):
            for source in self.sources:
                names = ["Zero", "Mean", *(f"Alpha {alpha}" for alpha in paper.ALPHAS)]
                figures = theirs.get((size, source), []) if isinstance(size, int) else []
                published = dict(zip(names, figures, strict=False))
                row: list[Cell] = [f"N = {size}, {_shown(source)}"]
                for name, (alpha, target) in columns.items():
                    row += [self._cell(self._runs(size, source, alpha), measure, target), _theirs(published.get(name))]
                rows.append(row)
        title = "Table 2: gaps in percent by return" if measure == "gap" else "Table 11: lengths by return"
        return Table(title, self.note, ["Data", *(text for name in columns for text in (name, f"{name}, paper"))], rows)

    def offsets(self, measure: str) -> Table:
        theirs = paper.OFFSET_GAPS if measure == "gap" else paper.OFFSET_LENGTHS
        rows = []
        for source in self.sources:
            ours = [self._cell(self._runs(size, source), measure, "offset") for size in self.sizes]
            rows.append([_shown(source), *self._beside(ours, theirs.get(source), paper.OFFSETS.get(source))])
        title = "Table 3: gaps in percent with an offset" if measure == "gap" else "Table 12: lengths with an offset"
        note = f"{self.note} Our offsets are chosen on validation data, and the paper's on test data."
        return Table(title, note, self._header("Data"), rows)

    def times(self) -> Table:
        runs = [self._runs(size, "nn") for size in self.sizes]
        hours = [Number.mean([run.result["seconds"] / 3600 for run in each], ".3g") for each in runs]
        seconds = [Number.mean([run.result["predict_seconds"] for run in each], ".2g") for each in runs]
        rows = [
            ["Training, hours", *self._beside(hours, [(value, None) for value in paper.TRAINING_HOURS])],
            ["A tour, seconds", *self._beside(seconds, [(value, None) for value in paper.PREDICTION_SECONDS])],
        ]
        note = (
            "On NN tours, at the budget of Table 1. The paper used an RTX 4090, and decoded one instance at a time; "
            "ours is a batch's time for each instance."
        )
        return Table("Table 9: times", note, self._header("Time"), rows)

    def _runs(self, size: int | str, source: str, alpha: float | None = _ALPHA) -> list[Record]:
        return self.cells.get((size, source, alpha), [])

    def _any(self, size: int | str, source: str | None = None) -> list[Record]:
        """The runs of a cell with this size and source, for figures that do not depend on the model."""
        fitting = (runs for key, runs in self.cells.items() if key[0] == size and source in (None, key[1]))
        return max(fitting, key=len, default=[])

    def _cell(self, runs: Sequence[Record], measure: str, target: str | None = None, prefix: str = "") -> Cell:
        found: list[dict[str, Any]] = [
            run.result
            if target in (None, run.settings["model.target"]) and target != "offset"
            else run.result.get("returns", {}).get(target)
            for run in runs
        ]
        if not found or None in found:
            return NOT_RUN
        means, deviations = ([each[prefix + field] for each in found] for field in _FIELDS[measure])
        if None in means:
            return "undefined"
        remarks = [", ".join(f"{each['offset']:g}" for each in found)] if target == "offset" else []
        remarks += [f"seeds: {len(runs)}"] if len(runs) < self.seeds else []
        return Number(fmean(means), None if None in deviations else fmean(deviations), ".2f", "; ".join(remarks))

    def _beside(
        self, ours: Sequence[Cell], theirs: Sequence[Any] | None, offsets: Sequence[float] | None = None
    ) -> list[Cell]:
        sizes: Sequence[int | str] = paper.SIZES
        published, shifts = (dict(zip(sizes, values or [], strict=False)) for values in (theirs, offsets))
        cells = [_theirs(published.get(size), f"{shifts[size]:g}" if size in shifts else "") for size in self.sizes]
        return [cell for pair in zip(ours, cells, strict=True) for cell in pair]

    def _header(self, first: str) -> list[str]:
        return [first, *(text for size in self.sizes for text in (f"N = {size}", f"N = {size}, paper"))]


def _mixture(setting: Any) -> int | str:
    return " + ".join(map(str, setting)) if isinstance(setting, list) else setting or "any"


def _theirs(figures: Any, remark: str = "") -> Cell:
    return NONE if figures is None else Number(figures[0], figures[1], "g" if figures[1] is None else ".2f", remark)


def _shown(source: str) -> str:
    return source.upper() if source in _HEURISTICS else source
