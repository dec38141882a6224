import re
import subprocess
import sys

import pytest

from surefoot.cli import LIGHTNING_VERBS, VERBS, main
from surefoot.cli.packaged_configs import packaged_configs


def test_help_makes_no_slow_import():
    script = f"""
import contextlib, sys
from surefoot.cli import main
for verb in {["--help", *LIGHTNING_VERBS, *VERBS]}:
    with contextlib.suppress(SystemExit):
        main([verb, "--help"])
print(sorted(set(sys.modules) & {{"torch", "numba", "numpy", "matplotlib", "pyscipopt"}}))
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.count("usage: ") == 1 + len(LIGHTNING_VERBS | VERBS)
    assert printed.endswith("\n[]\n")


@pytest.mark.parametrize(
    ("options", "described"),
    [(["--full_help"], "--trainer.gradient_clip_val"), (["--model.help", "odece.Recipe"], "regression_steps")],
)
def test_the_longer_helps(options, described, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["fit", *options])
    assert stop.value.code == 0 and described in (printed := capsys.readouterr().out)
    assert options == ["--full_help"] or not re.search(r"torch\.nn\.\w|sklearn\.\w+\.\w", printed)


def test_a_misspelt_verb(refusal):
    assert "Did you mean 'route'" in refusal("rout")


def test_configs_are_listed_and_copied_but_never_over_a_file(tmp_path, monkeypatch, capsys, refusal):
    monkeypatch.chdir(tmp_path)
    main(["configs"])
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(packaged_configs())
    main(["configs", "--copy", "configs/table.yaml"])
    assert (tmp_path / "table.yaml").read_text() == packaged_configs()["configs/table.yaml"].read_text()
    (tmp_path / "table.yaml").write_text("edited")
    assert "exists already" in refusal("configs", "--copy", "table.yaml")
    assert (tmp_path / "table.yaml").read_text() == "edited"
    assert "Did you mean 'configs/table.yaml'" in refusal("configs", "--copy", "configs/tabel.yaml")
