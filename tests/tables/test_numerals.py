import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gwsolve.tables.cells import as_objects
from gwsolve.tables.numerals import Numerals


@pytest.mark.parametrize(
    "cells",
    [
        ("$5,123.45", "-$7.00"),
        (" $ 5,123.45 ", " $ (7.00)"),
        ("£5,123.45", "(£7)"),
        ("US$5123.45", "US$-7"),
        ("5.123,45 €", "-7 €"),
        ("€ 5.123,45", "€ 7,00-"),
        ("R$ 5.123,45", "-R$ 7"),
        ("5 123,45", "−7"),
        ("5\u202f123,45\xa0zł", "–7\xa0zł"),
        ("CHF 5'123.45", "CHF -7"),
        ("5’123.45", "(7)"),
        ("5123.45 USD", "(7 USD)"),
        ("Rs. 5,123.45", "-7"),
        ("512,345.0%", "-700 %"),
        ("５１２３．４５", "7-"),
        ("5123.45 kg", "-7kg"),
        ("5123.45°C", "-7 °C"),
        ("5123.45 m²", "-7 m²"),
        ("+5.12345E+03", "-7."),
    ],
    ids=str,
)
def test_spellings_of_one_pair_of_numbers(feature, cells):
    np.testing.assert_array_equal(feature([*cells, "", "n/a"]), [5123.45, -7, np.nan, np.nan])


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$452,600", "$9,000"], [452600, 9000]),
        (["$3.459", "$2.999"], [3.459, 2.999]),
        (["₹12,34,567", "₹5"], [1234567, 5]),
        (["52.3%", "0", "1e1%"], [0.523, 0, 0.1]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1 day", "2 days"], [1, 2]),
    ],
    ids=str,
)
def test_values(feature, cells, values):
    assert feature(cells).tolist() == values


@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €"]),
)
def test_amounts_survive_any_formatting(cents, marks, money):
    cells = [money.format(f"{c / 100:,.2f}".translate(str.maketrans(",.", marks))) for c in cents]
    numerals = Numerals(as_objects(cells))
    assert numerals.values(numerals.evident_mark).tolist() == [c / 100 for c in cents]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$1", "$2", "€3"], "line 4: '€3' is not in the same unit"),
        (["10%", "20", "30%"], "line 3: '20' is not in the same unit"),
        ([f"{n} kg" for n in range(40)] + ["5 g"], "line 42: '5 g' is not in the same unit"),
        (["1", "2", "3k"], "line 4: '3k' is not in the same unit"),
        (["$1", "free", "$3"], "line 3: 'free' is not a number"),
        (["1", "1_0", "3"], "line 3: '1_0' is not a number"),
        (["1", "(2", "3"], r"line 3: '\(2' is not a number"),
        (["1.5", "2,5", "3.5"], "line 3: '2,5' is not a number"),
        (["1", "1e999"], "line 3: '1e999' is not finite"),
        (["1.234 €", "2.500 €"], "line 2: .* --decimal"),
        (["unknown"] * 50 + list(map(str, range(20))), "line 2: 'unknown' is not a number"),
        ([f"approx {n}.5" for n in range(40)], "line 2: .* looks like a number"),
        (["1"] * 5000 + ["one"], "line 5002: 'one' is not a number"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_doubtful_number_is_refused_with_its_line(feature, cells, message):
    with pytest.raises(ValueError, match=message):
        feature(cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["1st", "2nd", "3rd"],
        ["1 year", "2 years", "10+ years"],
        ["18-24", "25-34", "35-44"],
        ["1.2.3", "1.10.0", "2.0.11"],
        [f"SKU{n}" for n in range(50)],
        [f"555-{n:04}" for n in range(50)],
        [f"{n} High Street" for n in range(50)],
        ["May", "June", "July"],
        [f"E{n}.9" for n in range(50)],
    ],
    ids=lambda cells: cells[0],
)
def test_labels_with_digits_stay_labels(feature, cells):
    assert feature(cells).tolist() == cells


def test_a_loss_is_read_like_a_feature(load):
    assert load('a,b\n"$1,200",5%\n($20),7.5%\n').numbers("a").tolist() == [1200, -20]
