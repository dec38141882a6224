import os
import subprocess
import sys

from numba.core import caching

from solvers.compiled import kernel

SCRIPT = """
from own_kernels import one, other
print(one.value(), other.value(), len(one.value.stats.cache_hits), len(other.value.stats.cache_hits))
"""


def test_a_kernel_runs_with_no_writable_cache_folder(monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert kernel(lambda x: x + 1)(2) == 3


def test_an_edit_recompiles_the_kernels_that_import_it_and_no_others(tmp_path):
    (folder := tmp_path / "own_kernels").mkdir()
    for name in ("one", "other"):
        (folder / f"{name}_size.py").write_text("SIZE = 1\n")
        imports = f"from own_kernels.{name}_size import SIZE\nfrom solvers.compiled import kernel\n"
        (folder / f"{name}.py").write_text(imports + "@kernel\ndef value():\n    return SIZE\n")

    def run():
        paths = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
        return subprocess.check_output([sys.executable, "-c", SCRIPT], env=paths, text=True).split()

    assert run() == ["1", "1", "0", "0"]
    (folder / "one_size.py").write_text("SIZE = 22\n")
    assert run() == ["22", "1", "0", "1"]
