import numpy as np
import pytest

from surefoot_base.errors import InputError


@pytest.mark.parametrize(
    ("cell", "value"),
    {
        "25.4%": 0.254,
        "-7,5\N{NO-BREAK SPACE}%": -0.075,
        "$1,200": 1200,
        "-$1,200.50": -1200.5,
        "$-3": -3,
        "($1,200.50)": -1200.5,
        "$ (45.00)": -45,
        "(45)": -45,
        "45,5-": -45.5,
        "$ -": 0,
        "1.200,50 €": 1200.5,
        "€ 0,125": 0.125,
        "CHF 1\N{RIGHT SINGLE QUOTATION MARK}200.5": 1200.5,
        "R$ 1.200,5": 1200.5,
        "12 EUR": 12,
        "₹12,34,567.5": 1234567.5,
        "1,5E+03": 1500,
        "\uff11\uff12\uff0e\uff15": 12.5,
        "TRUE": 1,
    }.items(),
)
def test_a_displayed_number_has_the_value_behind_it(column, cell, value):
    assert column(cell).numbers("a").tolist() == [value]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["25%", "30"], "line 3, column 'a': '30' is not in the unit of '25%'"),
        (["$5", "7", "5 €"], "line 4, column 'a': '5 €' is not in the unit of"),
        (["1.200 €"], "may have a decimal mark"),
        (["1", ""], "line 3, column 'a': the empty cell is not a finite number"),
        (["2", "true"], "'true' is not a finite number"),
        *(([cell], "is not a finite number") for cell in ["-", "(5", "-5-", "$5%", "5 kg", "1_0", "inf", "1.2.3", "?"]),
    ],
)
def test_what_is_doubtful_is_refused(column, cells, message):
    with pytest.raises(InputError, match=message):
        column(*cells).numbers("a")


def test_gaps_count_neither_as_numbers_nor_as_text(column):
    table = column("5%", "?", "", "None", "0.3", "N/A")
    assert table.numeric_share("a") == 1 and column("5%", "?", "red").numeric_share("a") == 0.5
    np.testing.assert_array_equal(table.numbers("a", allow_missing=True), [0.05, np.nan, np.nan, np.nan, 0.3, np.nan])
