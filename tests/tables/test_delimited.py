import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gwsolve.tables import read_table


def lines_with(cells, separator=",", size=30):
    """A table whose middle column has the given text in some rows."""
    rows = [[str(n), cells.get(n, "item"), f"0.{n}"] for n in range(size)]
    return "".join(separator.join(row) + "\n" for row in [["x", "name", "loss"], *rows])


@pytest.mark.parametrize("separator", ",\t;")
@pytest.mark.parametrize(
    ("cells", "size"),
    [
        ({3: '"Best buy', 20: 'pipe 5"'}, 30),
        ({3: '"Best buy', 4: 'pipe 5"'}, 30),
        ({3: '"tv', 20: '"tv'}, 30),
        ({3: '"', 4: '"'}, 30),
        ({29: '"open'}, 30),
        ({3: '"Great" movie'}, 30),
        ({3: "'Jaws'", 5: "'tis", 9: "dogs'"}, 30),
        ({3: "C:\\temp\\"}, 30),
        ({3000: '"Best buy', 3600: 'pipe 5"'}, 4000),
    ],
    ids=str,
)
def test_a_quote_that_encloses_no_cell_is_text(load, cells, size, separator):
    table = load(lines_with(cells, separator, size))
    assert table.text("name") == [cells.get(n, "item") for n in range(size)]
    assert table.cells.index.tolist() == list(range(2, size + 2))


@pytest.mark.parametrize(
    "text",
    [
        'a,b,c,d\n1,"x,y,5\n2,z,w",6\n3,u,v,7\n',
        'a,b,c,d\n1,x,"y,5\n2,z",w,6\n3,u,v,7\n',
        'a,b,c\n"x,1,2\ny",3,4\nz,5,6\n',
        'a,b,c\n1,2,"x\n3,4,y"\n5,6,z\n',
    ],
)
def test_lone_quotes_in_any_columns_lose_no_row(load, text):
    assert load(text).cells.to_numpy().tolist() == [row.split(",") for row in text.split()[1:]]


@pytest.mark.parametrize(
    ("written", "cell"),
    [
        (r'"he said \"hi, you\""', 'he said "hi, you"'),
        (r"x\, y", "x, y"),
        ("'x, y'", "x, y"),
        ("Action|Comedy|Drama|War|Kids|Noir", "Action|Comedy|Drama|War|Kids|Noir"),
        ("a;b;c;d;e;f;g", "a;b;c;d;e;f;g"),
        ('"12 High St, Flat 2\nAyr, UK"', "12 High St, Flat 2\nAyr, UK"),
        ('"x, y" ', "x, y"),
    ],
)
def test_dialects(load, written, cell):
    assert load(lines_with(dict.fromkeys(range(30), written))).text("name") == [cell] * 30


def test_quotes_count_after_a_space_and_beyond_the_sample(load):
    assert load(lines_with({3: '"x, y"'}, ", ")).text("name")[3] == "x, y"
    assert load(lines_with({3999: '"x, y"'}, size=4000)).text("name")[-1] == "x, y"


def test_a_cell_may_be_long(load):
    assert len(load(lines_with({3999: "x" * 200_000}, size=4000)).text("name")[-1]) == 200_000


@given(st.lists(st.text('ab ,;"\n', max_size=12), min_size=1, max_size=8))
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, cells):
    cells = ["item"] * 10 + cells
    text = io.StringIO()
    csv.writer(text).writerows([["x", "name", "loss"], *([n, c, 0.5] for n, c in enumerate(cells))])
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    path.write_bytes(text.getvalue().encode())
    assert read_table(path).text("name") == cells


def test_errors_name_the_true_line_after_cells_of_several_lines(load):
    text = "a,b,loss\n" + '0,"one\ntwo",0.5\n' * 5
    with pytest.raises(ValueError, match="line 12: 'oops'"):
        load(text + "9,x,oops\n").numbers("loss")
    with pytest.raises(ValueError, match="line 12 has a value in column 4"):
        load(text + "9,x,1,2\n")


def test_lines_that_could_be_one_row_or_two_are_refused(load):
    with pytest.raises(ValueError, match="lines 3 to 4 could be one row or several"):
        load('loss,address\n1,Ayr\n5,"Flat 2\n12, High St"\n')
    with pytest.raises(ValueError, match="lines 2 to 8 could be one row or several"):
        load('loss,name,note\n1,"x\n' + "2,y\n" * 5 + '3,z"\n')


def test_a_line_with_both_kinds_of_quote_is_refused(load):
    with pytest.raises(ValueError, match='line 3 has a stray "'):
        load('a,b,c\n"1","x","2"\n"3","5" pipe","4"\n"5","y","6"\n')
