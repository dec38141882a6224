import pytest

from datamodules.table.layouts import read_history
from datamodules.table.task import read_task


@pytest.fixture
def read(tmp_path):
    """Reads a history, by default for one row `x >= y`, or with `steps` for as many. Gives its schema and panel."""

    def history(source, model=None, steps=0, **keys):
        if steps:
            rows = "".join(f" need_{step}: x_{step} >= 1\n" for step in range(steps))
            model = f"min x_0 st\n{rows}"
            keys = {"period": "day", "unknown": {"y": {"row": "need_{step}"}}} | keys
        if model is None or isinstance(model, str):
            (tmp_path / "m.lp").write_text(f"{model or 'min x st need: x >= 100'}\nEnd")
            model = tmp_path / "m.lp"
        task = read_task({"model": model, "time": "t", "unknown": {"y": {"row": "need"}}} | keys)
        return read_history(task, task.read(source))

    return history
