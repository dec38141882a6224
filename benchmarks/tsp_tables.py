"""The tables of docs/results.md for the local network, from the runs' records: `python -m benchmarks.tsp_tables`."""

from pathlib import Path
from typing import Any

from benchmarks.tsp_record import RECORD_VERSION
from surefoot.reports import tours_paper as paper
from surefoot_base.files import read_versioned

RECORDS = Path(__file__).parents[1] / "docs" / "records"
CELLS = [(heuristic, nodes) for heuristic in ("nn", "ni", "fi", "sa") for nodes in paper.SIZES]
ABLATIONS = {
    "ni20": "None",
    "ni20-no-bound": "Lengths as returns, with no bound",
    "ni20-no-augmentation": "No augmentation",
    "ni20-next-move-only": "No labels for the candidates",
}
Record = dict[str, Any]


def read_records(folder: Path = RECORDS) -> dict[str, Record]:
    """By name, such as `ni50`."""
    return {path.stem: read_versioned(path, RECORD_VERSION, "repeat the run") for path in sorted(folder.glob("*.json"))}


def lineage(records: dict[str, Record], name: str) -> list[str]:
    """A run, then the one whose weights it started from, and so on."""
    start = records[name]["model"]["start_from"]
    return [name, *(lineage(records, Path(start).parents[1].name) if start else [])]


def core_minutes(records: dict[str, Record], name: str) -> float:
    return sum(records[each]["cpu_seconds"] for each in lineage(records, name)) / 60


def gaps_table(records: dict[str, Record]) -> str:
    rows = []
    for heuristic, nodes in CELLS:
        result, size = records[f"{heuristic}{nodes}"]["result"], paper.SIZES.index(nodes)
        theirs = paper.OFFSET_GAPS[heuristic][size][0]
        rows.append(
            [
                _cell_name(heuristic, nodes),
                f"{result['heuristic_gap_percent']:.2f}",
                _gap(result, "mean"),
                _gap(result, "predicted"),
                f"{paper.GAPS[heuristic, 'DT'][size][0]:.2f}",
                _gap(result, "offset"),
                f"{theirs:.2f}",
                _verdict(*_mean_and_error(result, "offset"), theirs),
            ]
        )
    ours_and_theirs = ["Ours, mean return", "Ours, predicted", "Table 1", "Ours, with offset", "Table 3"]
    return _table(["Tours", "Heuristic", *ours_and_theirs, "Beats Table 3"], rows)


def budgets_table(records: dict[str, Record]) -> str:
    rows = []
    for heuristic, nodes in CELLS:
        record = records[name := f"{heuristic}{nodes}"]
        rows.append(
            [
                _cell_name(heuristic, nodes),
                f"[{name}](records/{name}.json)",
                ", ".join(lineage(records, name)[1:2]) or "nothing",
                f"{record['result']['steps']:,}",
                f"{record['result']['returns']['offset']['offset']:g}",
                f"{core_minutes(records, name):.1f}",
            ]
        )
    return _table(["Tours", "Record", "Starts from", "Steps", "Offset", "Core-minutes"], rows)


def cloning_table(records: dict[str, Record]) -> str:
    rows = []
    for heuristic, nodes in CELLS:
        if (name := f"{heuristic}{nodes}-cloning") in records:
            result, theirs = records[name]["result"], paper.GAPS[heuristic, "BC"][paper.SIZES.index(nodes)][0]
            spent = [f"{result['steps']:,}", f"{core_minutes(records, name):.1f}"]
            rows.append(
                [_cell_name(heuristic, nodes), f"[{name}](records/{name}.json)", *spent, _gap(result), f"{theirs:.2f}"]
            )
    return _table(["Tours", "Record", "Steps", "Core-minutes", "Our cloning", "The paper's"], rows)


def ablation_table(records: dict[str, Record]) -> str:
    rows = [
        [change, f"[{name}](records/{name}.json)", _gap(records[name]["result"], "offset")]
        for name, change in ABLATIONS.items()
    ]
    return _table(["Change", "Record", "Gap, with offset"], rows)


def tables(records: dict[str, Record]) -> list[str]:
    return [gaps_table(records), budgets_table(records), cloning_table(records), ablation_table(records)]


def _cell_name(heuristic: str, nodes: int) -> str:
    return f"{heuristic.upper()}, N = {nodes}"


def _gap(result: Record, target: str | None = None) -> str:
    return "{:.2f} ± {:.2f}".format(*_mean_and_error(result, target))


def _mean_and_error(result: Record, target: str | None) -> tuple[float, float]:
    figures = result["returns"][target] if target else result
    return figures["gap_percent"], figures["gap_sd"] / result["optima"] ** 0.5


def _verdict(ours: float, error: float, theirs: float) -> str:
    return "**no**" if ours >= theirs else "yes" if ours + 2 * error < theirs else "**within noise**"


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows])


if __name__ == "__main__":
    print(*tables(read_records()), sep="\n\n")
