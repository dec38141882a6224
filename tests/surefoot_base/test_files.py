import pytest
import torch

from surefoot_base import files
from surefoot_base.errors import InputError


@pytest.mark.parametrize("room", [0, 100, 5000])
def test_a_full_disk_under_torch_is_an_input_error_and_loses_nothing(tmp_path, room):
    resource = pytest.importorskip("resource")
    (tmp_path / "m.ckpt").write_text("before")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(InputError, match=r"m\.ckpt: cannot be written"), files.replacing(tmp_path / "m.ckpt") as part:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            torch.save(torch.zeros(100_000), part)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]


def test_another_runtime_error_is_not_blamed_on_the_disk(tmp_path):
    with pytest.raises(RuntimeError, match="a bug"), files.replacing(tmp_path / "m.ckpt"):
        raise RuntimeError("a bug")


def test_a_large_file_is_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_LARGE", 4)
    (tmp_path / "t.txt").write_bytes(b"\xef\xbb\xbf1 2\r\n3 4")
    assert list(files.text_lines(tmp_path / "t.txt")) == ["1 2\n", "3 4"]
    (tmp_path / "t.txt").write_bytes(b"1 2 \xff")
    with pytest.raises(InputError, match="not UTF-8"):
        list(files.text_lines(tmp_path / "t.txt"))
