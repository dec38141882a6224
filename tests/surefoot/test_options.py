"""Options and configs as people type and save them."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from surefoot.cli import main
from surefoot.cli.flags import with_plain_shares

FIT = ["fit", "--config", "configs/mdkp_weights.yaml"]


def printed_config(capsys, *options):
    with pytest.raises(SystemExit) as stop:
        main([*FIT, *map(str, options), "--print_config"])
    assert stop.value.code == 0
    return yaml.safe_load(capsys.readouterr().out)


@given(st.integers(1, 999), st.sampled_from(["--risk", "--model.risk", "--confidence", "--max_infeasibility"]))
def test_a_share_is_the_same_however_it_is_typed(thousandths, option):
    percent = f"{thousandths / 10:g}"
    spellings = [[f"{percent}%"], [f"{percent} %"], [percent, "%"], [f"{percent}%".replace(".", ",")]]
    for words in [*spellings, [f"0,{thousandths:03d}"], [str(thousandths / 1000)]]:
        assert with_plain_shares([option, *words, "--output", "5%"]) == [
            f"{option}={thousandths / 1000}",
            "--output",
            "5%",
        ]


def test_a_verb_gets_a_percentage_as_a_share(monkeypatch):
    calls = []

    def calibrate(max_infeasibility: float, confidence: float = 0.95):
        calls.append((max_infeasibility, confidence))

    monkeypatch.setattr("surefoot.cli.verbs.calibrate.calibrate", calibrate)
    main(["calibrate", "--max_infeasibility", "5%", "--confidence=99%"])
    assert calls == [(0.05, 0.99)]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([*FIT, "--solver.time_limit", "5%"], "time_limit must be a plain number, such as 0.05 or 1500, not '5%'."),
        ([*FIT, "--model.risk", "five"], "risk must be a plain number, such as 0.05 or 1500, not 'five'."),
        ([*FIT, "--data.test", "1,000"], "test must be a whole number, such as 1500, not '1,000'."),
        ([*FIT, "--model.reduction", "sum"], "reduction must be one of 'experiments', 'text', not 'sum'."),
        (["sweep", "--config=a", "--output=b", "--dry_run", "ja"], "dry_run must be true or false, not 'ja'."),
    ],
)
def test_a_value_of_the_wrong_kind_gets_one_plain_sentence(refusal, words, message):
    assert refusal(*words).strip().removeprefix("solver.") == message


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_config_is_read_in_any_usual_encoding(encoding, tmp_path, capsys):
    text = "# Größe\r\nmodel: {init_args: {learning_rate: 1e-3}}\r\ndata: {init_args: {cache: café}}\r\n"
    (tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
    config = printed_config(capsys, "--config", tmp_path / "mine.yaml")
    assert config["data"]["init_args"]["cache"] == "café" and config["model"]["init_args"]["learning_rate"] == 0.001


def test_a_config_finds_the_configs_beside_it(tmp_path, capsys):
    (tmp_path / "mine.yaml").write_text("trainer: short.yaml")
    (tmp_path / "short.yaml").write_text("max_epochs: 3")
    assert printed_config(capsys, "--config", tmp_path / "mine.yaml")["trainer"]["max_epochs"] == 3


def nested(depth, times, first="a"):
    """A config in which each setting refers so many `times` to the one before."""
    later = {f"k{n + 1}": f"${{model.init_args.predictor_args.k{n}}}" * times for n in range(depth)}
    return yaml.safe_dump({"model": {"init_args": {"predictor_args": {"k0": first} | later}}}, sort_keys=False)


def test_references_within_the_limits_are_resolved(tmp_path, capsys):
    (tmp_path / "mine.yaml").write_text(nested(3, 3))
    config = printed_config(capsys, "--config", tmp_path / "mine.yaml")
    assert config["model"]["init_args"]["predictor_args"]["k3"] == "a" * 27


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model:\n  init_args:\n    alpha: ${nope}", "model.alpha cannot be resolved: there is no setting 'nope'"),
        ("seed_everything: ${nope", "not of the form ${name}"),
        ("seed_everything: ${data.init_args.seed}", "Recursive"),
        (nested(9, 9), "model.predictor_args.k4 leads past the limit of 1,000 references"),
        (nested(2, 30, "a" * 5000), "or 200,000 characters"),
        (nested(12, 1), "model.predictor_args.k11 is nested deeper than the limit of 10"),
        ("seed_everything: " + "${" * 500 + "a" + "}" * 500, "seed_everything is nested deeper than the limit of 10"),
        ("seed_everything: 1\nseed_everything: 2", "mine.yaml, line 2: 'seed_everything' is given twice"),
        ("model: [", "mine.yaml, line 1: this is not valid YAML"),
        ("model:\n  init_args:\n    risk: 5%", "risk must be a plain number"),
    ],
)
def test_a_faulty_config_gets_its_cause(text, message, tmp_path, refusal):
    (tmp_path / "mine.yaml").write_text(text)
    assert message in refusal(*FIT, "--config", tmp_path / "mine.yaml")
