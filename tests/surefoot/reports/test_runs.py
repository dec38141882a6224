"""Reports of run folders, which these tests write by changing the settings and figures of two stored runs."""

import base64
import csv
import json
from pathlib import Path

import pytest
import yaml
from bs4 import BeautifulSoup
from scipy.stats import ttest_rel

from surefoot.cli import main

STORED = Path(__file__).parents[2] / "fixtures" / "v1" / "sweep"
PLAIN = {"version": 1, "infeasibility": 0.2, "regret": 0.1, "no_solution": 0.0, "instances": 500, "steps": 580}


@pytest.fixture
def add_run(tmp_path):
    def add(kind, seed=11, model=None, data=None, classes=None, **figures):
        config = yaml.safe_load((STORED / kind / "version_0/config.yaml").read_text())
        config["seed_everything"] = config["data"]["init_args"]["seed"] = seed
        config["model"]["init_args"] |= model or {}
        config["data"]["init_args"] |= data or {}
        for part, path in (classes or ({"model": "odece.Odece"} if kind == "recipe" else {})).items():
            config[part]["class_path"] = path
        result = PLAIN if kind == "recipe" else json.loads((STORED / kind / "version_0/result.json").read_text())
        (folder := tmp_path / f"version_{len(list(tmp_path.iterdir()))}").mkdir()
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        (folder / "result.json").write_text(json.dumps(result | figures))
        return folder

    return add


def tables(folder):
    """The report's values, as `{table: {row: {column: value}}}`."""
    main(["report", str(folder)])
    found = {}
    for cell in rows(folder / "report/tables.csv"):
        value = float(cell["value"]) if cell["value"] else cell["remark"]
        found.setdefault(cell["table"], {}).setdefault(cell["row"], {})[cell["column"]] = value
    return found


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_only_the_papers_problem_is_compared_with_the_paper(add_run, tmp_path):
    mse, odece = [0.30, 0.35, 0.33], [0.10, 0.17, 0.12]
    for seed in range(3):
        add_run("recipe", seed, classes={"model": "odece.MSE"}, infeasibility=mse[seed])
        add_run("recipe", seed, {"alpha": 0.5}, infeasibility=odece[seed])
    add_run("recipe", model={"alpha": 0.5}, data={"items": 15}, regret=0.15)
    add_run("recipe", model={"alpha": 0.5}, data={"noise": 0.5}, regret=0.5)
    add_run("recipe", classes={"data": "mine.KnapsackWeights"})
    add_run("recipe", classes={"data": "datamodules.alloy.BrassAlloy"}, notice="Stand-in data.")
    found = tables(tmp_path)
    papers = found.pop("Odece, Table 1: knapsack weights")
    assert list(papers) == ["MSE", "Odece(0.5)"] and papers["MSE"]["Paper's infeasibility"] == 0.333
    assert papers["Odece(0.5)"]["Infeasibility"] == pytest.approx(0.13)
    tests = found.pop("Odece, Table 4: t-tests, knapsack weights")
    assert tests["0.5"]["p, infeasibility"] == pytest.approx(ttest_rel(mse, odece, alternative="greater").pvalue)
    assert found["Results: knapsack weights, items 15"]["Odece(0.5)"]["Regret"] == 0.15
    assert found["Results: knapsack weights, noise 0.5"]["Odece(0.5)"]["Regret"] == 0.5
    assert len(found) == 4 and "Paper" not in str(found)
    assert "not run" not in (tmp_path / "report/report.md").read_text(encoding="utf-8")


def test_a_users_method_and_problem_are_named_with_the_settings_that_vary(add_run, tmp_path):
    for alpha, size in [(0.2, 4), (0.8, 4), (0.8, 9)]:
        mine = {"model": "mine.Cautious", "data": "mine.Depots"}
        add_run("recipe", model={"alpha": alpha}, data={"depots": size}, classes=mine, regret=alpha / size)
    found = tables(tmp_path)
    assert {title: list(table) for title, table in found.items()} == {
        "Results: mine.Depots, depots 4": ["mine.Cautious [model.alpha=0.2]", "mine.Cautious [model.alpha=0.8]"],
        "Results: mine.Depots, depots 9": ["mine.Cautious"],
    }
    runs = rows(tmp_path / "report/runs.csv")
    assert [(run["model.alpha"], run["data.depots"]) for run in runs] == [("0.2", "4"), ("0.8", "4"), ("0.8", "9")]
    assert "model.learning_rate" not in runs[0]
    page = BeautifulSoup((tmp_path / "report/report.html").read_text(encoding="utf-8"), "html.parser")
    assert "Settings that vary: model.alpha (0.2, 0.8)." in page.text and "Odece," not in page.text
    assert ">mine.Cautious</text>" in base64.b64decode(page.img["src"].partition(",")[2]).decode()


def test_runs_that_differ_only_in_the_datas_seed_all_count(add_run, tmp_path):
    for seed, regret in [(11, 0.1), (12, 0.3)]:
        add_run("recipe", data={"seed": seed, "items": 5}, regret=regret)
    assert tables(tmp_path)["Results: knapsack weights, items 5"]["Odece(0.7)"]["Regret"] == pytest.approx(0.2)


def test_only_the_papers_tours_are_compared_with_the_paper(add_run, tmp_path):
    add_run("tsp", gap_percent=8)
    add_run("tsp", model={"network": "local"}, gap_percent=4)
    for own in ({"layout": "clustered"}, {"file": "ours.txt"}, {"test_file": "hard.txt"}, {"nodes": 30}):
        add_run("tsp", data=own, gap_percent=None, gain_percent=7.6)
    found = tables(tmp_path)
    papers = found["TSP, Table 1: gaps in percent"]
    assert {name: row["N = 20"] for name, row in papers.items() if "DT" in name} == {
        "NI, DT [model.network=local]": 4,
        "NI, DT [model.network=published]": 8,
    }
    own = {title: table for title, table in found.items() if not title.startswith("TSP")}
    assert len(own) == 4 and "paper" not in str(own)
    assert own["Results: tours, nodes 20, file ours.txt"]["DecisionTransformer"]["Gain on the data's tours, %"] == 7.6


def test_any_other_run_shows_its_own_figures(add_run, tmp_path):
    folder = add_run("recipe", classes={"model": "mine.Classifier", "data": "mine.Pictures"})
    (folder / "result.json").write_text(json.dumps({"version": 1, "accuracy": 0.75, "steps": 3}))
    assert tables(tmp_path)["Results: mine.Pictures"]["mine.Classifier"]["accuracy"] == 0.75


def test_a_run_of_a_task_with_time_is_reported(fit, examples, figures):
    options = ["--model.predictor=linear", "--model.risk=0.1", "--trainer.max_epochs=0"]
    folder = fit("--config=configs/table.yaml", f"--data.task={examples}/heating/task.yaml", *options)
    ((row,),) = (table.values() for table in tables(folder.parent).values())
    assert row["Risk"] == 0.1 and row["Mean objective"] == figures(folder)["mean_objective"]
