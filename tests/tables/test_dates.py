import pandas as pd
import pytest

MOMENTS = pd.Series(pd.to_datetime(["2024-05-01 00:05", "2023-12-25 12:30", "2024-01-13 23:59"]))


@pytest.mark.parametrize(
    "form",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%m/%d/%y", "%d/%m/%y", "%d.%m.%Y", "%d. %m. %Y"],
        *["%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%b. %dth, %Y", "%Y-%b-%d"],
        *["%A, %d %B %Y", "%a %m/%d/%Y", "%Y年%m月%d日", "%G-W%V-%u"],
        *["%Y-%m-%d %H:%M:%S UTC", "%Y-%m-%dT%H:%MZ", "%Y%m%dT%H%M%S", "%m/%d/%Y %I:%M %p"],
        *["%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S %Y", "%B %d, %Y at %I:%M%p"],
        *["%d.%m.%y, %H:%M:%S,000", "%H:%M %d/%m/%Y"],
    ],
)
def test_spellings_of_the_same_dates(feature, form):
    expected = MOMENTS if "%M" in form else MOMENTS.dt.normalize()
    dates = feature([*MOMENTS.dt.strftime(form), "", "NA"])
    assert dates.tolist() == [*expected, pd.NaT, pd.NaT]


@pytest.mark.parametrize("form", ["%Y-%m", "%m/%Y", "%B %Y", "%b-%y"])
def test_months(feature, form):
    months = pd.date_range("2023-11-01", periods=4, freq="MS")
    assert feature(months.strftime(form)).tolist() == months.tolist()


@pytest.mark.parametrize(
    ("cells", "options", "dates"),
    [
        (["5 March", "6 March"], {}, ["2000-03-05", "2000-03-06"]),
        (["2024Q1", "Q3 2024"], {}, ["2024-01-01", "2024-07-01"]),
        (["5 March 2024", "2024-03-06", "3/17/24"], {}, ["2024-03-05", "2024-03-06", "2024-03-17"]),
        (["03/01/24", "04/01/24"], {"date_order": "dmy"}, ["2024-01-03", "2024-01-04"]),
        (["03/01/24", "04/01/24"], {"date_order": "mdy"}, ["2024-03-01", "2024-04-01"]),
        (["24/03/13", "24/03/25"], {"date_order": "ymd"}, ["2024-03-13", "2024-03-25"]),
        (["1/13/55", "1/13/85", "1/13/05"], {}, ["1955-01-13", "1985-01-13", "2005-01-13"]),
        (["13-Jan-55", "13-Jan-85", "13-Jan-05"], {}, ["1955-01-13", "1985-01-13", "2005-01-13"]),
        (
            ["2024-03-01 05:00 EST", "1 Mar 2024 15:30 +0530", "1 Mar 2024 11:00 GMT+1"],
            {},
            ["2024-03-01 10:00"] * 3,
        ),
    ],
    ids=str,
)
def test_values(feature, cells, options, dates):
    assert feature(cells, **options).tolist() == list(map(pd.Timestamp, dates))


def test_times_without_a_day(feature):
    times = feature(["1:05 PM", "00:30", "100:00:30"])
    assert times.dt.total_seconds().tolist() == [13 * 3600 + 300, 1800, 360030]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["unknown", "2024-03-01", "2024-03-02"], "line 2: 'unknown' is not a date"),
        (["2024-03-01", "today", "2024-03-02"], "line 3: 'today' is not a date"),
        (["2024-03-01", "2024-02-30", "2024-03-02"], "line 3: '2024-02-30' is not a date"),
        (["5 May 2024", "May", "6 May 2024"], "line 3: 'May' is not a date"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "line 4: '01/15/2024' is not a date"),
        (["01/01/24", "03/01/24"], "line 3: '03/01/24' could be day or month first.*--date-order"),
        (["24/03/13", "24/03/25"], "line 2: '24/03/13' could be year or day first"),
        (["open"] * 50 + [f"2024-03-{n}" for n in range(10, 30)], "line 2: 'open' is not a date"),
        ([f"1. März {n}" for n in range(1980, 2020)], "line 2: .* looks like a date"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_doubtful_date_is_refused_with_its_line(feature, cells, message):
    with pytest.raises(ValueError, match=message):
        feature(cells)


def test_an_order_that_the_dates_contradict_is_refused(feature):
    with pytest.raises(ValueError, match="line 3: '01/15/2024' is not a date"):
        feature(["01/02/2024", "01/15/2024"], date_order="dmy")
