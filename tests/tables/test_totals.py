import numpy as np
import pytest

LOSSES = [3, 1, 4, 1, 5, 9, 2, 6, 5, 4]
ROWS = [f"s{n % 3},{20 + n},{loss}" for n, loss in enumerate(LOSSES)]


def losses(load, rows):
    return load("\n".join(["store,age,loss", *rows])).numbers("loss")


@pytest.mark.parametrize(
    "last",
    [
        *["Total,,40", "TOTAL:,245,40", "Sum,,40", "Grand total,,40", ",Total,40", "Gesamt,,40"],
        *["Total,,33", "Average,24.5,4", "Mean,,4.0", "Median,,4", "Total (10 stores),,40"],
        *[",,40", ",245,40", "x,245,40", "Source: our survey", "* est."],
    ],
)
def test_a_last_row_about_the_others_is_refused_with_its_line(load, last):
    with pytest.raises(ValueError, match=r"line 12\b.*delete that row"):
        losses(load, [*ROWS, last])


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        (["Total,,40", *ROWS], 2),
        ([*ROWS[:5], ",22,2.8"], 7),
        ([*ROWS[:5], "Subtotal,,14", *ROWS[5:], "Subtotal,,26"], 7),
        ([*ROWS[:5], "North Total,,14", *ROWS[5:], "South Total,,26", "Both total,,40"], 7),
        ([*ROWS[:5], ",,14", *ROWS[5:], ",,26", ",,40"], 7),
        ([*ROWS[:5], "Average,22,2.8", *ROWS[5:], "Average,27,5.2"], 7),
        ([*ROWS, "Total,,40", "Source: our survey"], 13),
    ],
)
def test_summaries_elsewhere_are_refused_with_their_line(load, rows, line):
    with pytest.raises(ValueError, match=rf"line {line}\b.*delete that row"):
        losses(load, rows)


@pytest.mark.parametrize("draw", ["normal", "poisson", "exponential", "standard_cauchy", "random"])
def test_ordinary_rows_with_such_labels_and_gaps_are_kept(load, draw):
    rng = np.random.default_rng(0)
    for size in [12, 30, 100] * 4:
        values = getattr(rng, draw)(size=size)
        labels = rng.choice(["Good", "Average", "Total", "Total Recall", ""], size)
        rows = [f"{label},{n},{v}" for n, (label, v) in enumerate(zip(labels, values, strict=True))]
        assert losses(load, rows).tolist() == values.tolist()


def test_a_sum_of_rounded_terms_is_found(load):
    values = np.random.default_rng(0).random(50)
    with pytest.raises(ValueError, match=r"line 52: .* is the sum"):
        losses(load, [f"s,{n},{value:.2f}" for n, value in enumerate([*values, values.sum()])])
