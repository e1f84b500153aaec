import gzip

import pandas as pd
import pytest

from gwsolve.tables import read_table

CLEAN = "size,town,loss\n1.5,Ayr,0.25\n2,,10\n,Ély,3\n"
EXPECTED = pd.DataFrame(
    {
        "size": [1.5, 2, None],
        "town": pd.Categorical(["Ayr", None, "Ély"]),
        "loss": [0.25, 10, 3],
    }
)
SAVED = {
    "clean.csv": CLEAN,
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "zipped.CSV.GZ": CLEAN,
    "semicolons.csv": CLEAN.replace(",", ";").replace(".", ","),
    "quoted-commas.csv": CLEAN.replace("1.5", '"1,5"').replace("0.25", '"0,25"'),
    "bom.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "spaces.csv": CLEAN.replace(",", " , "),
    "case.csv": CLEAN.replace("size,town,loss", "SIZE,Town,Loss"),
    "empty-rows.csv": CLEAN.replace("10\n", "10\n\n,,\n  \n") + "\n\n",
    "title.csv": "Report, May\n\n" + CLEAN,
    "padded-title.csv": "Report,,\n,,\n" + CLEAN,
    "excel.csv": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing.csv": CLEAN.replace("\n", ",\n"),
    "not-available.csv": CLEAN.replace("\n,É", "\nN/A,É"),
}


def read(tmp_path, text, name="table.csv", **options):
    data = text.encode() if isinstance(text, str) else text
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("GZ") else data)
    table = read_table(tmp_path / name, **options)
    return table.frame(table.names).rename(columns=str.lower)


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(tmp_path, name):
    pd.testing.assert_frame_equal(read(tmp_path, SAVED[name], name), EXPECTED)


def test_parquet(tmp_path):
    pytest.importorskip("pyarrow")
    frame = read(tmp_path, EXPECTED.to_parquet(), "table.parquet")
    assert frame["loss"].tolist() == [0.25, 10, 3]
    assert frame.isna().equals(EXPECTED.isna())
    towns = pd.DataFrame({"town": pd.Categorical(["Ayr", "ayr", "Ayr"])})
    assert read(tmp_path, towns.to_parquet(), "table.parquet")["town"].tolist() == ["Ayr"] * 3


@pytest.mark.parametrize(
    ("text", "options", "values"),
    [
        ("a;b\n1,234;0,5\n2,000;1\n", {}, [1.234, 2]),
        ("a;b\n1.234;0,5\n2.000;1\n", {}, [1234, 2000]),
        ('a,b\n"1,234",0.5\n7,1\n', {}, [1234, 7]),
        ("a;b\n1,234;5\n2,000;1\n", {"decimal": ","}, [1.234, 2]),
        ("a,b\n1.234,5\n-2E3,1\n", {}, [1.234, -2000]),
        ("a\n0.30000000000000004\n1\n", {}, [0.1 + 0.2, 1]),
        ("a,b\n13/01/2020,1\n01/02/2020,2\n", {}, pd.to_datetime(["2020-01-13", "2020-02-01"])),
        (
            "a,b\n2020-01-13,1\n2020-02-01 00:00,2\n",
            {},
            pd.to_datetime(["2020-01-13", "2020-02-01"]),
        ),
    ],
)
def test_numbers_and_dates(tmp_path, text, options, values):
    assert read(tmp_path, text, **options)["a"].tolist() == list(values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,1\n2,2\nabout 3,3\n4,4\n", "column 'a', line 4: 'about 3' is not a number"),
        ("a;b\n1,234;5\n2,000;1\n", "line 2: '1,234' .* --decimal"),
        ("a,b\n03/01/2020,1\n01/02/2020,2\n", "day or month first"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "line 4 has a value in column 3"),
        ("a,,c\n1,2,3\n4,5,6\n", "line 2 has a value in column 2"),
        ("a,b\n" + "1,2\n" * 9000 + "1,2,3\n", "line 9002"),
        ("a,b\né,1\n".encode("cp1252"), "not UTF-8"),
        ("a,b\n", "no rows"),
        ("", "empty"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_doubtful_file_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


def test_labels_that_differ_in_case_or_spacing_are_one(feature):
    cells = ["paris", "Paris", " PARIS", "Paris", "Le  Mans", "le mans", ""]
    assert feature(cells).value_counts().to_dict() == {"Paris": 4, "Le  Mans": 2}
    assert feature(["St John's", "St John’s"]).nunique() == 1
    assert feature(["AA", "Aa", "aa"], keep_case=True).nunique() == 3


def test_text_is_as_written(load):
    table = load("a,b\n007,1\n,2\n 1.50 ,3\n")
    assert table.text("a") == ["007", "", " 1.50 "]
