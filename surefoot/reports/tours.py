"""The tables of tours: on the Decision Transformer paper's problems its Tables 1 to 3 and 9 to 12, and else our own."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from statistics import fmean
from typing import Any

from surefoot.cli.run_files import spelt
from surefoot.reports import tours_paper as paper
from surefoot.reports.document import NONE, NOT_RUN, Cell, Number, table_section
from surefoot.reports.page import Section
from surefoot.reports.records import Record, one_for_each_seed, variants
from surefoot.reports.results import results_table
from surefoot.reports.tasks import sort_into_tasks

_AXES = ("data.nodes", "model.nodes", "data.heuristic", "model.alpha", "model.cloning")
_HEURISTICS = ("nn", "ni", "fi", "sa")
_ALPHA = 0.99
_FIELDS = {"gap": ("gap_percent", "gap_sd"), "length": ("length", "length_sd")}
_PAPERS_DATA: dict[str, Any] = {
    "data.layout": "uniform",
    "data.file": None,
    "data.test_file": None,
    "data.more_tours": [],
}
_PAPERS_METHOD = {"model.network": "published", "model.returns": "length", "model.augment": False}

Row = dict[str, tuple[Cell, Cell]]
"""Our figure and the paper's, under each column's title."""


def tour_sections(records: Sequence[Record]) -> Iterator[Section]:
    if published := [record for record in records if _is_in_the_papers_grid(record)]:
        grid = _Grid(published)
        yield from (*grid.methods("gap"), *grid.returns("gap"), *grid.offsets("gap"), *grid.times())
        yield from (*grid.methods("length"), *grid.returns("length"), *grid.offsets("length"))
    others = [record for record in records if not _is_in_the_papers_grid(record)]
    # A run at another alpha has a cell in the paper's Table 2 alone, which does not show all that it measured.
    others += [record for record in published if record.settings["model.alpha"] not in paper.ALPHAS]
    yield from map(results_table, sort_into_tasks(others))


def _is_in_the_papers_grid(record: Record) -> bool:
    """Whether a run learned from one of the paper's heuristics, on its uniform instances of one of its sizes."""
    return (
        (record.kind("model"), record.kind("data")) == ("DecisionTransformer", "TSPDataModule")
        and record.settings["data.nodes"] in paper.SIZES
        and record.settings["data.heuristic"] in _HEURISTICS
        and not _departures(record, _PAPERS_DATA)
    )


def _departures(record: Record, published: Mapping[str, Any]) -> list[str]:
    """The settings in which a run differs from the paper's."""
    return [name for name, theirs in published.items() if record.settings.get(name, theirs) != theirs]


class _Grid:
    """Runs by size, heuristic, variant and alpha. A variant is the other settings, and cloning has the alpha None."""

    def __init__(self, records: Sequence[Record]) -> None:
        # A run that does not state one of these settings had the paper's.
        records = [record._replace(settings=_PAPERS_DATA | _PAPERS_METHOD | record.settings) for record in records]
        self.cells: dict[tuple[int, str, str, float | None], list[Record]] = {}
        for difference, group in variants(records, ignoring=_AXES).items():
            for record in group:
                settings = record.settings
                alpha = None if settings["model.cloning"] else settings["model.alpha"]
                key = settings["data.nodes"], settings["data.heuristic"], _variant(record, difference), alpha
                self.cells[key] = one_for_each_seed([*self.cells.get(key, []), record])
        self.variants = sorted({variant for _, _, variant, _ in self.cells})
        self.alphas = sorted({alpha for _, _, _, alpha in self.cells if alpha is not None})
        self.seeds = max(map(len, self.cells.values()))
        steps = _span([record.result["steps"] for record in records])
        batch = _span([record.settings["data.batch_size"] for record in records])
        tested = _span([record.result["instances"] for record in records])
        self.note = (
            f"Means ± deviations over {tested} test instances. Seeds: {self.seeds}, unless marked. Budget: {steps} "
            f"steps of {batch} tours; the paper's is 2,000,000 steps of 1,000."
        )

    def methods(self, measure: str) -> Iterator[Section]:
        theirs = paper.GAPS if measure == "gap" else paper.LENGTHS
        rows = {}
        if measure == "length":
            ours = [self._cell(self._any(size), measure, prefix="optimal_") for size in paper.SIZES]
            rows["Optimal"] = _by_size(ours, paper.OPTIMAL_LENGTHS)
        for source in _HEURISTICS:
            ours = [self._cell(self._any(size, source), measure, prefix="heuristic_") for size in paper.SIZES]
            rows[f"{source.upper()}, Original"] = _by_size(ours, theirs[source, "Original"])
            for variant in self.variants:
                for method, alpha, target in (("BC", None, None), ("DT", _ALPHA, "predicted")):
                    ours = [self._cell(runs, measure, target) for runs in self._sizes(source, variant, alpha)]
                    rows[f"{source.upper()}, {method}{variant}"] = _by_size(ours, theirs[source, method])
        title = "Table 1: gaps in percent" if measure == "gap" else "Table 10: lengths"
        return _table(title, self.note, "Data and method", rows)

    def returns(self, measure: str) -> Iterator[Section]:
        theirs = paper.GAPS_BY_RETURN if measure == "gap" else paper.LENGTHS_BY_RETURN
        titles = ["Zero", "Mean", *(f"Alpha {alpha}" for alpha in paper.ALPHAS)]
        columns = {"Zero": (_ALPHA, "zero"), "Mean": (_ALPHA, "mean")}
        columns |= {f"Alpha {alpha}": (alpha, "predicted") for alpha in self.alphas}
        rows: dict[str, Row] = {}
        for size, source, variant in product(paper.SIZES, _HEURISTICS, self.variants):
            published = dict(zip(titles, theirs.get((size, source), []), strict=False))
            row = rows[f"N = {size}, {source.upper()}{variant}"] = {}
            for name, (alpha, target) in columns.items():
                ours = self._cell(self.cells.get((size, source, variant, alpha), []), measure, target)
                row[name] = ours, Number(*published[name], ".2f") if name in published else NONE
        title = "Table 2: gaps in percent by return" if measure == "gap" else "Table 11: lengths by return"
        return _table(title, self.note, "Data", rows)

    def offsets(self, measure: str) -> Iterator[Section]:
        theirs = paper.OFFSET_GAPS if measure == "gap" else paper.OFFSET_LENGTHS
        rows = {}
        for source, variant in product(_HEURISTICS, self.variants):
            ours = [self._cell(runs, measure, "offset") for runs in self._sizes(source, variant)]
            rows[source.upper() + variant] = _by_size(ours, theirs[source], [f"{at:g}" for at in paper.OFFSETS[source]])
        title = "Table 3: gaps in percent with an offset" if measure == "gap" else "Table 12: lengths with an offset"
        note = f"{self.note} Our offsets are chosen on validation data, and the paper's on test data."
        return _table(title, note, "Data", rows)

    def times(self) -> Iterator[Section]:
        rows = {}
        for variant in self.variants:
            runs = self._sizes("nn", variant)
            hours = [Number.mean([run.result["seconds"] / 3600 for run in each], ".3g") for each in runs]
            seconds = [Number.mean([run.result["predict_seconds"] for run in each], ".2g") for each in runs]
            rows[f"Training, hours{variant}"] = _by_size(hours, [(value, None) for value in paper.TRAINING_HOURS])
            rows[f"A tour, seconds{variant}"] = _by_size(seconds, [(value, None) for value in paper.PREDICTION_SECONDS])
        note = (
            "On NN tours, at the budget of Table 1. The paper used an RTX 4090, and decoded one instance at a time; "
            "ours is a batch's time for each instance."
        )
        return _table("Table 9: times", note, "Time", rows)

    def _sizes(self, source: str, variant: str, alpha: float | None = _ALPHA) -> list[list[Record]]:
        """The runs at each of the paper's sizes."""
        return [self.cells.get((size, source, variant, alpha), []) for size in paper.SIZES]

    def _any(self, size: int, source: str | None = None) -> list[Record]:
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


def _variant(record: Record, difference: str) -> str:
    """What a row's name adds: how the method departs from the paper's, and from that of the other runs."""
    departures = [f"{name}={spelt(record.settings[name])}" for name in _departures(record, _PAPERS_METHOD)]
    listed = ", ".join(filter(None, [*(each for each in departures if each not in difference), difference]))
    return f" [{listed}]" if listed else ""


def _by_size(ours: Sequence[Cell], theirs: Sequence[Any], remarks: Sequence[str] = ("", "", "")) -> Row:
    return {
        f"N = {size}": (cell, Number(mean, deviation, "g" if deviation is None else ".2f", remark))
        for size, cell, (mean, deviation), remark in zip(paper.SIZES, ours, theirs, remarks, strict=True)
    }


def _table(title: str, note: str, corner: str, rows: Mapping[str, Row]) -> Iterator[Section]:
    """The rows and columns in which anything was run, each of our figures beside the paper's."""
    run = {name: row for name, row in rows.items() if any(ours != NOT_RUN for ours, _ in row.values())}
    if not run:
        return
    columns = [name for name in next(iter(run.values())) if any(row[name][0] != NOT_RUN for row in run.values())]
    header = [corner, *(text for column in columns for text in (column, f"{column}, paper"))]
    cells = [[name, *(cell for column in columns for cell in row[column])] for name, row in run.items()]
    yield table_section(f"TSP, {title}", note, header, cells)


def _span(values: Sequence[int]) -> str:
    return f"{min(values)}" if min(values) == max(values) else f"{min(values)} to {max(values)}"
