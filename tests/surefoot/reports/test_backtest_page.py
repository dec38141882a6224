"""What the page of a back-test with a state shows, on the tutorials' tasks."""

import re
from pathlib import Path

import pandas as pd
import pytest

import surefoot

EXAMPLES = Path(__file__).parents[3] / "examples"


def back_test(example, rows, start, folder):
    history = pd.read_csv(EXAMPLES / example / "history.csv")[-rows:]
    result = surefoot.backtest(surefoot.Policy(EXAMPLES / example / "task.yaml", forecaster="linear"), history, start)
    result.write(folder)
    sections = re.findall(r"<h2>(.*?)</h2>(.*?)</section>", (folder / "report.html").read_text(), re.DOTALL)
    return history, result, dict(sections)


def test_the_page_tells_what_the_cost_is_made_of_and_what_is_censored(tmp_path):
    history, result, sections = back_test("reorder", 6 * 36, "2024-11-04", tmp_path)
    header, ours = (
        re.findall(r">([^<>]+)</t[hd]>", row)[1:] for row in sections["What the policies did"].split("<tr>")[1:3]
    )
    means = dict(zip(header, map(float, ours), strict=True))
    assert 0.25 * means["kept"] + 4 * means["missed"] == pytest.approx(result.decisions.realised.mean(), rel=1e-3)
    flagged = history.ran_out[history.week >= "2024-11-04"].sum()
    assert f"{flagged} outcomes" in sections["What this back-test cannot know"]
    assert sections["Tuning by simulation"].count(", taken") == 1


def test_a_measured_unknown_is_judged_by_its_earlier_forecast(tmp_path):
    _, result, sections = back_test("battery", 12 * 12, "2025-04-09", tmp_path)
    held = result.figures["quantiles"]
    assert held["0.1"] < 0.3 < held["0.5"] < 0.7 < held["0.9"]
    assert "<img" in sections["The state over time"]
