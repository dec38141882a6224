import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from solvers import InputError
from surefoot.cli import main
from surefoot.sweeps.plan import plan

FIXTURES = Path(__file__).parents[1] / "fixtures" / "v1"
SIZES = {"data.items": 12, "data.train": 64, "data.validation": 16, "data.test": 30, "model.standardise": True}
SWEEP = {
    "configs": ["configs/mdkp_weights.yaml"],
    "options": SIZES | {"trainer.max_epochs": 25},
    "seeds": [11, 12],
    "core_minutes": 1,
    "parts": [{"name": "mse", "configs": ["configs/odece/mse.yaml"]}, {"name": "odece"}],
}


def sweep_command(folder, sweep=SWEEP):
    (folder / "sweep.yaml").write_text(yaml.safe_dump(sweep))
    return [sys.executable, "-m", "surefoot", "sweep", "--config", f"{folder}/sweep.yaml", "--output", f"{folder}/out"]


def report_of(folder):
    main(["report", str(folder / "out")])
    return {path.name: path.read_bytes() for path in (folder / "out/report").iterdir()}


def cells(report):
    return {tuple(row[:3]): row[3:] for row in csv.reader(report["tables.csv"].decode().splitlines())}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    said = subprocess.run(sweep_command(folder), check=True, capture_output=True, text=True).stdout
    assert "4 runs: 0 finished, 4 to go. Expect about" in said
    return folder


def test_the_report_has_the_means_of_the_runs(unbroken):
    report, table = report_of(unbroken), "Results: knapsack weights, items 12"
    mse = [json.loads(path.read_text())["infeasibility"] for path in unbroken.glob("out/mse/*/*/result.json")]
    found = cells(report)
    assert float(found[table, "MSE", "Infeasibility"][0]) == pytest.approx(sum(mse) / 2)
    assert found[table, "MSE", "Seeds"][2] == "2"
    page = report["report.html"].decode()
    assert page.count('src="data:image/') == page.count("src=") == 2


def test_a_killed_sweep_resumes_to_the_same_report(unbroken, tmp_path):
    command = [*sweep_command(tmp_path), "--workers=1"]
    checkpoint = tmp_path / "out/mse/seed12/version_0/checkpoints/last.ckpt"
    with subprocess.Popen(command, start_new_session=True) as process:
        while not checkpoint.exists() and process.poll() is None:
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGKILL)
    first = tmp_path / "out/mse/seed11/version_0/result.json"
    written = first.stat().st_mtime_ns
    assert "Failed or unfinished, and left out: mse/seed12" in report_of(tmp_path)["report.md"].decode()
    subprocess.run(command, check=True)
    assert report_of(tmp_path) == report_of(unbroken) and first.stat().st_mtime_ns == written
    assert len(list(checkpoint.parents[1].glob("events.*"))) > 1


def test_a_dask_cluster_gives_the_same_report(unbroken, tmp_path):
    """Each run is a new process there, so the cluster does only one seed of each method."""
    distributed = pytest.importorskip("distributed")
    shutil.copytree(unbroken / "out", tmp_path / "out", ignore=shutil.ignore_patterns("seed12", "report"))
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        subprocess.run([*sweep_command(tmp_path), "--scheduler", cluster.scheduler_address], check=True)
    assert report_of(tmp_path) == report_of(unbroken)


def test_failed_runs_are_listed_and_the_rest_go_on(tmp_path):
    sweep = {
        "configs": SWEEP["configs"],
        "options": SIZES | {"trainer.max_epochs": 1},
        "grid": {"model.alpha": [7, 0.5]},
    }
    ended = subprocess.run(sweep_command(tmp_path, sweep), capture_output=True, text=True)
    assert ended.returncode == 2 and "1 of the 2 runs failed" in ended.stderr
    assert "alpha-7/seed11/log.txt: error: alpha must be between 0 and 1" in ended.stderr
    assert (tmp_path / "out/alpha-0.5/seed11/version_0/result.json").exists()


def test_results_of_other_settings_are_not_reused(unbroken, refusal, tmp_path):
    shutil.copytree(unbroken / "out", tmp_path / "out")
    assert "was run with other settings" in refusal(*sweep_command(tmp_path, SWEEP | {"options": SIZES})[3:])


def test_names_stay_text(unbroken, tmp_path):
    shutil.copytree(unbroken / "out/odece", tmp_path / "out/=odece")
    for path in tmp_path.rglob("run.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"label": r"<script>|$\x$"}))
    report = {name: content.decode(errors="ignore") for name, content in report_of(tmp_path).items()}
    assert "&lt;script&gt;" in report["report.html"] and "<script>" not in report["report.html"] + report["report.md"]
    assert "\n'=odece/seed11" in report["runs.csv"]


def test_run_folders_of_format_1_still_give_their_tables(tmp_path):
    shutil.copytree(FIXTURES / "sweep", tmp_path / "out")
    found, result = cells(report_of(tmp_path)), json.loads((FIXTURES / "sweep/tsp/version_0/result.json").read_text())
    assert float(found["TSP, Table 1: gaps in percent", "NI, DT", "N = 20"][0]) == result["gap_percent"]
    assert found["TSP, Table 1: gaps in percent", "NI, DT", "N = 20, paper"][:2] == ["6.43", "4.86"]
    assert (
        float(found["TSP, Table 11: lengths by return", "N = 20, NI", "Zero"][0]) == result["returns"]["zero"]["length"]
    )
    assert found["At a stated risk: knapsack weights", "Recipe, mlp with spread", "Seeds certified"][2] == "1 of 1"


def test_a_run_on_a_mixture_is_reported(fit, small_runs):
    folder = fit(*small_runs["geometric"], "--data.nodes=[6, 7]", "--data.heuristic=[nn, fi]", "--trainer.max_epochs=1")
    main(["report", str(folder.parent)])
    found = cells({"tables.csv": (folder.parent / "report/tables.csv").read_bytes()})
    gain = found["Results: tours, nodes [6, 7]", "DecisionTransformer", "Gain on the data's tours, %"][0]
    assert float(gain) == json.loads((folder / "result.json").read_text())["gain_percent"]


def test_parts_add_to_their_parents(tmp_path):
    child = {"name": "b", "options": {"x": 2}, "grid": {"model.y": [0.1, None]}, "seeds": [3]}
    sweep_command(
        tmp_path, {"configs": SWEEP["configs"], "options": {"x": 1, "z": True}, "parts": [{"name": "a"}, child]}
    )
    assert {run.name: run.arguments()[1:] for run in plan(tmp_path / "sweep.yaml")} == {
        "a/seed11": ["--x=1", "--z=true", "--seed_everything=11"],
        "b/y-0.1/seed3": ["--x=2", "--z=true", "--model.y=0.1", "--seed_everything=3"],
        "b/y-null/seed3": ["--x=2", "--z=true", "--model.y=null", "--seed_everything=3"],
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": [1]}, "no key 'seed'. Did you mean 'seeds'"),
        ({"seeds": 5}, "seeds must be a list"),
        ({"grid": {"model.alpha": 0.5}}, "model.alpha must be a list"),
        ({"grid": {name: list(range(100)) for name in "abcde"}}, "more runs than the limit"),
        ({"parts": [{}, {}]}, "would share the folder"),
        ({"parts": ["sweep.yaml"]}, "a part of itself"),
        ({"configs": ["nothing.yaml"]}, "nothing.yaml: no such config"),
    ],
)
def test_faulty_sweeps_are_refused(tmp_path, change, message):
    sweep_command(tmp_path, SWEEP | change)
    with pytest.raises(InputError, match=message):
        plan(tmp_path / "sweep.yaml")


def test_a_runs_signature_follows_its_tasks_files(examples, tmp_path):
    shutil.copytree(examples / "blend", tmp_path / "blend")
    sweep_command(
        tmp_path, {"configs": ["configs/table.yaml"], "options": {"data.task": f"{tmp_path}/blend/task.yaml"}}
    )
    (run,) = plan(tmp_path / "sweep.yaml")
    before = run.signature()
    (tmp_path / "blend/history.csv").write_text("other")
    assert run.signature() != before


def test_a_swept_run_may_have_two_processes(tmp_path):
    options = SIZES | {"trainer.max_epochs": 1, "trainer.devices": 2, "data.batch_size": 8}
    command = sweep_command(tmp_path, {"configs": SWEEP["configs"], "options": options, "seeds": [11]})
    loopback = os.environ | {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run(command, env=loopback, check=True, timeout=300)
    (result,) = tmp_path.rglob("result.json")
    assert json.loads(result.read_text())["steps"] == 64 // 16
