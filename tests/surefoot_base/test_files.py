import gzip
import os
import threading
import time

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from surefoot_base import files
from surefoot_base.checkpoints import write_checkpoint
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


@given(
    lines=st.lists(st.text("ab 1é€", max_size=6), min_size=1, max_size=30),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"]),
    end=st.sampled_from(["\n", "\r\n"]),
    packed=st.booleans(),
)
def test_text_is_read_alike_whole_in_blocks_and_gzipped(tmp_path_factory, lines, encoding, end, packed):
    lines = ["first", *lines, "last"]
    content = ("\ufeff" * (encoding == "utf-16-be") + end.join(lines)).encode(encoding)
    path = tmp_path_factory.getbasetemp() / "text"
    path.write_bytes(gzip.compress(content) if packed else content)
    assert files.read_text(path).split("\n") == lines
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_BLOCK", 24)
        assert list(files.text_lines(path)) == lines


def test_the_limit_holds_for_a_file_and_for_what_it_unpacks_to(tmp_path):
    (tmp_path / "plain").write_bytes(b" " * 2**20)
    (tmp_path / "packed").write_bytes(gzip.compress(b" " * 2**20))
    for name, cause in {"plain": "holds", "packed": "unpacks to"}.items():
        assert len(files.read_text(tmp_path / name, 2**20)) == 2**20
        with pytest.raises(InputError, match=f"{cause} more than the limit of 0.5 MB"):
            files.read_text(tmp_path / name, 2**19)


def test_a_gzipped_file_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "m.lp.gz").write_bytes(gzip.compress(b"Minimize x")[:-6])
    with pytest.raises(InputError, match="cut short"):
        files.read_text(tmp_path / "m.lp.gz")


@pytest.mark.parametrize("output", ["history.csv", "new/../history.csv", "link.csv", "twin.csv", "here/history.csv"])
def test_an_input_is_known_by_any_of_its_names(tmp_path, output):
    (history := tmp_path / "history.csv").write_text("day,sold\n")
    (tmp_path / "link.csv").symlink_to(history)
    (tmp_path / "twin.csv").hardlink_to(history)
    (tmp_path / "here").symlink_to(tmp_path)
    with pytest.raises(InputError, match="is an input"):
        files.refuse_overwriting(tmp_path / output, None, history)
    files.refuse_overwriting(tmp_path / "new/history.csv", history)


def test_only_a_checkpoint_replaces_a_checkpoint_and_it_replaces_nothing_else(tmp_path):
    (history := tmp_path / "history.csv").write_text("day,sold\n")
    (model := tmp_path / "model").touch()
    write_checkpoint(model, {"number": 1})
    with pytest.raises(InputError, match="is no checkpoint"):
        write_checkpoint(tmp_path / "new/../history.csv", {})
    with pytest.raises(InputError, match="is a checkpoint"):
        files.write_text(model, "plan")
    assert history.read_text() == "day,sold\n" and torch.load(model) == {"number": 1}
    model.write_bytes(model.read_bytes()[:200])
    write_checkpoint(model, {"number": 2})
    assert torch.load(model) == {"number": 2} and sorted(tmp_path.iterdir()) == [history, model]


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="a device or a pipe"):
        files.write_text(tmp_path / "pipe", "plan")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("decisions.csv", "date,status,objective,x\n", None),
        ("result.json", '{\n "version": 1}', None),
        ("config.yaml", "colour: red\n", None),
        ("decisions.csv", "date,sold\n", "not written by a back-test"),
        ("result.json", '{"mine": 1}', "not written by a back-test"),
        ("report.html", "<p>Mine</p>", "not written by a back-test"),
        ("config.yaml", "seed_everything: 1\nckpt_path: null\n", "a run's folder"),
    ],
)
def test_a_back_test_replaces_only_an_earlier_one(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    arguments = tmp_path / "new/..", ["decisions.csv", "result.json", "report.html"]
    if cause is None:
        files.refuse_overwriting_folder(*arguments)
    if name != "config.yaml" or cause:
        with pytest.raises(InputError, match=cause or "is an input"):
            files.refuse_overwriting_folder(*arguments, None if cause else tmp_path / name)


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode_and_its_link(tmp_path, mode):
    (target := tmp_path / "target").write_text("old")
    target.chmod(mode)
    (link := tmp_path / "link").symlink_to("target")
    files.write_text(link, "new")
    assert link.is_symlink() and target.read_text() == "new" and target.stat().st_mode & 0o777 == mode


def test_updates_at_once_all_count_by_whichever_name(tmp_path):
    (tmp_path / "count").write_text("0")
    (tmp_path / "link").symlink_to("count")

    def add_one(path):
        with files.locked(path), files.locked(path):
            count = int(path.read_text())
            time.sleep(0.02)
            files.write_text(path, str(count + 1))

    threads = [threading.Thread(target=add_one, args=[tmp_path / name]) for name in ["count", "link"] * 2]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (tmp_path / "count").read_text() == "4"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_empty_file_is_read_in_silence(tmp_path, caplog, encoding):
    (tmp_path / "empty.csv").write_bytes("".encode(encoding))
    assert files.read_text(tmp_path / "empty.csv") == ""
    assert not caplog.records
