import sys

import pytest

from surefoot_base.classes import import_class
from surefoot_base.shadowing import ShadowedPackage, require_own_packages, require_reachable


@pytest.fixture
def beside_the_script(tmp_path, monkeypatch):
    """Writes a user's file in the folder that Python searches first."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)

    def write(name):
        monkeypatch.delitem(sys.modules, name.partition("/")[0].removesuffix(".py"), raising=False)
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('The check ran the code of the user.')")

    return write


@pytest.mark.parametrize(
    ("name", "renamed"), [("datamodules/__init__.py", "my_datamodules,"), ("solvers.py", "my_solvers.py,")]
)
def test_a_package_that_hides_ours_is_named(beside_the_script, name, renamed):
    require_own_packages()
    beside_the_script(name)
    with pytest.raises(ShadowedPackage, match=f"Rename it, for example to {renamed}"):
        require_own_packages()


def test_a_plain_folder_hides_nothing_but_cannot_hold_a_users_class(beside_the_script):
    beside_the_script("solvers/mine.py")
    require_own_packages()
    for ours in ("solvers.problems.Portfolio", "odece.Odece", "mine.Fund"):
        require_reachable(ours)
    with pytest.raises(ShadowedPackage, match="Rename your folder, for example to my_solvers"):
        import_class("solvers.mine.Fund", object)


def test_python_m_surefoot_may_start_beside_such_a_package(beside_the_script, monkeypatch):
    beside_the_script("solvers/__init__.py")
    monkeypatch.setattr(sys, "argv", ["-m", "route"])
    monkeypatch.setattr(sys, "orig_argv", ["python", "-m", "surefoot", "route"])
    require_own_packages()
    monkeypatch.setattr(sys, "orig_argv", ["python", "-m", "mine", "route"])
    with pytest.raises(ShadowedPackage):
        require_own_packages()
