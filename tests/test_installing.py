import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_make_refuses_an_old_python_before_it_makes_anything(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "old.py").write_text("import sys\nsys.version_info = (3, 9, 6)\nexec(sys.argv[2])\n")
    ended = subprocess.run(["make", f"PYTHON={sys.executable} old.py"], cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode and "Python 3.11 or later, and this is 3.9." in ended.stderr
    assert not (tmp_path / ".venv").exists()


@pytest.mark.parametrize(
    ("system", "pinned"),
    [
        ("Darwin Kernel Version 22.6.0: Mon Apr 22 20:49:37 PDT 2024", False),
        ("Darwin Kernel Version 23.0.0: Fri Sep 15 14:41:43 PDT 2023", True),
        ("#45-Ubuntu SMP PREEMPT_DYNAMIC Fri Aug 30 12:02:04 UTC 2024", True),
        ("10.0.22631", True),
    ],
)
def test_torch_is_pinned_only_where_it_has_a_wheel(system, pinned):
    (line,) = (line for line in (ROOT / "constraints.txt").read_text().splitlines() if line.startswith("torch"))
    assert Requirement(line).marker.evaluate({"platform_version": system}) is pinned


def test_surefoot_stands_in_where_another_package_took_the_lightning_script():
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    assert scripts["surefoot"] == scripts["lightning"]
