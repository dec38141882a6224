from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datamodules.readers.instances import read_instances
from datamodules.readers.lines import parse_line
from surefoot_base.errors import InputError


def test_mixed_sizes_blank_lines_and_comments(tmp_path):
    path = tmp_path / "some.txt"
    path.write_bytes(b"\xef\xbb\xbf# two instances\r\n0 0 1 1 OUTPUT 2 1 2\r\n\r\n 0\t0 1 0 .5 1e0 \r\n")
    first, second = read_instances(path)
    assert (first.name, len(first), second.name, list(second.ids)) == ("1", 2, "2", [1, 2, 3])
    assert second.points.tolist() == [[0, 0], [1, 0], [0.5, 1]]


@given(st.integers(1, 9).flatmap(lambda count: st.permutations(range(count))), st.booleans())
def test_a_written_line_reads_back(tour, closed):
    points = np.random.default_rng(0).normal(size=(len(tour), 2))
    stops = [node + 1 for node in tour + tour[:closed]]
    read_points, read_tour = parse_line(" ".join(map(str, [*points.ravel(), "output", *stops])), "here")
    assert np.array_equal(read_points, points) and read_tour.tolist() == tour


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 0 1 1 2", "5 coordinates"),
        ("0 0 NaN 1", "'nan' is not a finite number"),
        ("0 0 1e300 1", "'1e300' is larger than the limit"),
        ("0 0 0,5 1", "'0,5' is not a number. Separate"),
        ("0 0 1 1 2 2 output 1 2 2 1", "the tour visits node 2 twice"),
        ("0 0 1 1 2 2 output 1 2 1", "the tour visits 2 of the 3 nodes, and misses node 3"),
        ("0 0 1 1 2 2 output 0 1 2 0", "the tour visits node 0, but the 3 nodes run from 1 to 3"),
        ("0 0 1 1 output 1 1.5", "'1.5' is not a whole number"),
    ],
)
def test_faults_are_named_with_their_line(tmp_path, line, message):
    path = tmp_path / "some.txt"
    path.write_text(f"0 0 1 1\n\n{line}\n")
    with pytest.raises(InputError, match=f"some.txt, line 3: {message}"):
        read_instances(path)


@pytest.mark.parametrize(("content", "message"), [(None, "cannot be read"), (b"\n", "no instance"), (b"\0", "UTF-8")])
def test_missing_empty_and_binary_files(tmp_path, content, message):
    if content:
        (tmp_path / "some.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_instances(tmp_path / "some.txt")


@given(st.lists(st.sampled_from(["0", "1", "2", "-1", "inf", "output", "\N{SUPERSCRIPT TWO}"]) | st.text(max_size=2)))
def test_any_words_give_an_instance_or_a_clear_error(words):
    with suppress(InputError):
        points, tour = parse_line(" ".join(words), "here")
        assert np.isfinite(points).all() and (tour is None or sorted(tour) == list(range(len(points))))
