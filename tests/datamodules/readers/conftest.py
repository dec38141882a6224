import csv

import pytest

from datamodules.readers.table import read_table


@pytest.fixture
def column(tmp_path):
    """Makes a table whose column `a` holds the given cells, from line 2 on."""

    def table(*cells):
        with (tmp_path / "t.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=";").writerows([("a", "b"), *((cell, "x") for cell in cells)])
        return read_table(tmp_path / "t.csv", ["a", "b"])

    return table
