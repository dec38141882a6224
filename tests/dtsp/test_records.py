"""The docs' tables are those of the committed records, and the records are of the runs that the docs describe."""

import pandas as pd
import pytest

from benchmarks.record import RECORDS
from benchmarks.tsp_tables import CELLS, core_minutes, gaps_table, lineage, read_records, tables
from surefoot.sweeps.plan import plan


@pytest.fixture
def records():
    return read_records()


def test_the_docs_hold_the_tables_of_the_records(records):
    page = (RECORDS.parent / "results.md").read_text(encoding="utf-8")
    for table in tables(records):
        assert f"\n{table}\n\n" in page, "Paste the output of `python -m benchmarks.tsp_tables` into docs/results.md."


@pytest.mark.parametrize(("heuristic", "nodes"), CELLS)
def test_a_cell_learns_from_its_heuristic_alone_and_searches_offsets_widely(records, heuristic, nodes):
    name = f"{heuristic}{nodes}"
    for record in map(records.get, lineage(records, name)):
        data, model = record["data"], record["model"]
        assert (data["heuristic"], data["file"], data["more_tours"]) == (heuristic, None, [])
        assert (model["network"], model["bound_edges"], model["offset"]) == ("local", False, None)
    data, model, result = (records[name][part] for part in ("data", "model", "result"))
    assert (data["nodes"], data["test_file"]) == (nodes, f"tsp{nodes}.txt")
    assert result["optima"] == (1280 if nodes == 50 else 1000)
    assert result["returns"]["offset"]["offset"] < max(model["offsets"])


@pytest.mark.parametrize(("gap", "verdict"), [(16, "**no**"), (15.1, "**within noise**"), (15, "yes")])
def test_a_row_by_hand(records, gap, verdict):
    records["nn20"]["result"]["optima"] = 100
    records["nn20"]["result"]["returns"] = {
        "mean": {"gap_percent": 18, "gap_sd": 6},
        "predicted": {"gap_percent": 17, "gap_sd": 5},
        "offset": {"gap_percent": gap, "gap_sd": 4},
    }
    assert f"| 18.00 ± 0.60 | 17.00 ± 0.50 | 16.73 | {gap:.2f} ± 0.40 | 15.82 | {verdict} |" in gaps_table(records)


def test_the_time_of_the_models_that_a_run_starts_from_counts(records):
    for name, seconds in (("nn20", 60), ("nn50", 120), ("nn100", 30)):
        records[name]["cpu_seconds"] = seconds
    assert core_minutes(records, "nn100") == 3.5


def test_self_teaching_at_100_nodes_had_no_teacher_but_nearest_insertion_at_20(records):
    *later, first = (records[name]["data"] for name in lineage(records, "self100"))
    assert (first["nodes"], first["heuristic"], first["teacher_rounds"]) == (20, "ni", 1)
    assert [(data["teacher_rounds"], data["file"]) for data in later] == [(0, None)] * 2


def test_the_stored_ablation_has_every_run_of_its_sweep():
    planned = {f"{run.name}/version_0" for run in plan("configs/sweeps/tsp_ablation.yaml")}
    assert set(pd.read_csv(RECORDS / "tour-ablation.csv")["run"]) == planned and len(planned) == 18
