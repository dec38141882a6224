"""The tables of tours in docs/results.md, from the runs' records: `python -m benchmarks.tsp_tables`."""

from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.record import RECORDS
from benchmarks.tsp_record import RECORD_VERSION
from surefoot.reports import tours_paper as paper
from surefoot_base.files import read_versioned

CELLS = [(heuristic, nodes) for heuristic in ("nn", "ni", "fi", "sa") for nodes in paper.SIZES]
ABLATIONS = {
    "random": "Random orders",
    "nn": "NN's tours",
    "ni": "NI's tours",
    "no-view": "NI's, with the paper's network and not our view",
    "no-bound": "NI's, with the paper's return and not our bound",
    "no-augmentation": "NI's, with no augmentation",
}
"""By their folders in the sweep `tsp_ablation.yaml`."""
SELF_TAUGHT = {
    "self20-ni": "NI's tours",
    "self20-random": "Random orders",
    "self100-first": "The first row's model",
    "self100": "The row above, at a lower rate",
}
LEHD = {"Uniform, 100": "0.58", "Uniform, 1,000": "3.17"}
"""Published greedy gaps (Luo et al. 2023)."""
Record = dict[str, Any]


def read_records(folder: Path = RECORDS) -> dict[str, Record]:
    """By name, such as `ni50`."""
    return {path.stem: read_versioned(path, RECORD_VERSION, "repeat the run") for path in sorted(folder.glob("*.json"))}


def lineage(records: dict[str, Record], name: str) -> list[str]:
    """A run, then the one whose weights it started from, and so on."""
    start = records[name]["model"]["start_from"]
    return [name, *(lineage(records, Path(start).parts[1]) if start else [])]


def core_minutes(records: dict[str, Record], name: str) -> float:
    return sum(records[each]["cpu_seconds"] for each in lineage(records, name)) / 60


def gaps_table(records: dict[str, Record]) -> str:
    rows = []
    for heuristic, nodes in CELLS:
        name = f"{heuristic}{nodes}"
        result, size = records[name]["result"], paper.SIZES.index(nodes)
        theirs = paper.OFFSET_GAPS[heuristic][size][0]
        rows.append(
            [
                f"[{heuristic.upper()}, {nodes}](records/{name}.json)",
                f"{result['heuristic_gap_percent']:.2f}",
                _gap(result, "mean"),
                _gap(result, "predicted"),
                f"{paper.GAPS[heuristic, 'DT'][size][0]:.2f}",
                _gap(result, "offset"),
                f"{theirs:.2f}",
                _verdict(*_mean_and_error(result, "offset"), theirs),
                f"{core_minutes(records, name):.1f}",
            ]
        )
    ours_and_theirs = ["Ours, mean return", "Ours, predicted", "Table 1", "Ours, with offset", "Table 3"]
    return _table(["Tours, N", "Heuristic", *ours_and_theirs, "Beats Table 3", "Core-minutes"], rows)


def controls_sentence(records: dict[str, Record]) -> str:
    no_bound = _gap(records["ni20-no-bound"]["result"], "offset")
    cloning = _gap(records["ni50-cloning"]["result"])
    return (
        f"With [the paper's return](records/ni20-no-bound.json), NI's cell at 20 nodes has {no_bound}, **and loses**.\n"
        f"With [no return](records/ni50-cloning.json), its cell at 50 has {cloning}, "
        f"where the paper's cloning has {paper.GAPS['ni', 'BC'][paper.SIZES.index(50)][0]:.2f}."
    )


def ablation_table(runs: pd.DataFrame) -> str:
    """`runs` is the sweep's `runs.csv`."""
    gaps = runs.groupby(runs["run"].str.split("/").str[0])["gap_percent"].agg(["mean", "sem"])
    rows = [[title, "{:.2f} ± {:.2f}".format(*gaps.loc[name])] for name, title in ABLATIONS.items()]
    return _table(["Trained on", "Gap"], rows)


def self_taught_table(records: dict[str, Record]) -> str:
    rows = [
        [
            f"[{start}](records/{name}.json)",
            str(records[name]["data"]["nodes"]),
            _gap(records[name]["result"]),
            f"{core_minutes(records, name):.1f}",
        ]
        for name, start in SELF_TAUGHT.items()
    ]
    return _table(["Starts from", "N", "Gap", "Core-minutes"], rows)


def greedy_table(measured: pd.DataFrame) -> str:
    """`measured` is the output of `benchmarks.tsp_greedy`."""
    rows = []
    for title, ways in measured.groupby("instances", sort=False):
        gaps = [f"{gap:.2f}" for gap in ways["gap"]]
        rows.append([str(title), f"{ways['count'].iloc[0]:,}", *gaps, LEHD.get(str(title), "")])
    return _table(["Instances, N", "Count", *measured["way"].unique(), "LEHD"], rows)


def tables(records: dict[str, Record]) -> list[str]:
    return [
        gaps_table(records),
        controls_sentence(records),
        ablation_table(pd.read_csv(RECORDS / "tour-ablation.csv")),
        self_taught_table(records),
        greedy_table(pd.read_csv(RECORDS / "greedy-tours.csv")),
    ]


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
