import json

import numpy as np
import pandas as pd
import pytest

import gwsolve as gw
from gwsolve.cli import main
from gwsolve.cli.reweight import RULES
from gwsolve.tables import encode_features


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": [f"{i:04}" for i in range(60)],
            "x": np.where(rng.random(60) < 0.1, np.nan, rng.normal(size=60)),
            "kind": rng.choice(["a, b", '=1+"1"', "NA"], 60),
            "same": "1.50",
            "loss": rng.random(60),
        }
    )
    frame.to_csv("in.csv", index=False)
    return frame


def run(*arguments):
    return main(["reweight", "in.csv", "--loss", "loss", *arguments])


def test_rows_come_back_as_they_were_with_the_librarys_weights(table, tmp_path, capsys):
    assert run("-o", "out.csv") == 0
    lines = [line.rsplit(",", 1) for line in (tmp_path / "out.csv").read_text().splitlines()]
    assert [cells for cells, _ in lines] == (tmp_path / "in.csv").read_text().splitlines()
    graph = gw.knn_graph(encode_features(table[["x", "kind"]]))
    expected = gw.reweight(table["loss"], gw.GeometricWasserstein(), graph=graph).weights
    assert [float(weight) for _, weight in lines[1:]] == expected.tolist()
    output = capsys.readouterr()
    assert output.out == ""
    assert "Leaving out 'id'" in output.err


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_gives_a_json_summary(table, capsys, rule):
    assert run("--rule", rule, "--json") == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["rule"].startswith(RULES[rule].__name__)
    assert 0 < summary["risk"] < 1


def test_an_existing_weight_column_is_kept(table, capsys):
    table.assign(Weight=7).to_csv("in.csv", index=False)
    assert run("--rule", "kl") == 0
    header, first = capsys.readouterr().out.splitlines()[:2]
    assert (header.split(",")[-2:], first.split(",")[-2]) == (["Weight", "weight_2"], "7")


def test_edges_count_once_each(table, tmp_path, capsys):
    (tmp_path / "edges.csv").write_text("Source;Target;weight\n0;1;0,5\n0;1;0,5\n1;2;2\n")
    assert run("--edges", "edges.csv", "--penalty", "1", "--json") == 0
    graph = np.zeros((60, 60))
    graph[0, 1], graph[1, 2] = 0.5, 2
    expected = gw.reweight(table["loss"], gw.GeometricWasserstein(penalty=1), graph=graph)
    assert json.loads(capsys.readouterr().out)["risk"] == expected.risk


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--loss", "los"], "did you mean 'loss'?"),
        (["--loss", "x"], "column 'x', line"),
        (["--loss", "kind"], "not a number"),
        (["--ignore", "knd"], "did you mean 'kind'?"),
        (["--features", "x,loss"], "take it out of --features"),
        (["--ignore", "x,kind"], "no column is left"),
        (["--ess", "0.5", "--radius", "1"], "one strength"),
        (["--rule", "kl", "--alpha", "0.5"], "has no --alpha"),
        (["--edges", "edges.csv"], "line 2: '60' is not a row number from 0 to 59"),
        (["--edges", "missing.csv"], "No such file"),
        (["-o", "in.csv"], "would replace the input"),
        (["-o", "nowhere/out.csv"], "cannot write"),
    ],
)
def test_bad_input_exits_with_2_and_loses_nothing(table, tmp_path, capsys, arguments, message):
    (tmp_path / "out.csv").write_text("precious")
    (tmp_path / "edges.csv").write_text("source,target\n0,60\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run("-o", "out.csv", *arguments) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_demo(capsys):
    assert main(["demo"]) == 0
    rows = {line[:22].strip(): line[22:].split() for line in capsys.readouterr().out.splitlines()}
    assert float(rows["Geometric Wasserstein"][0]) > 54.7 > float(rows["Huber"][0])
    assert rows["KL"][1] == "50%"


@pytest.mark.parametrize("cell", ['"Great" movie', '"open', '"two\nlines"', '"lone\rreturn"'])
@pytest.mark.parametrize("output", ["out.csv", "out.tsv.gz", "out.xlsx"])
def test_odd_cells_are_written_back(tmp_path, monkeypatch, cell, output):
    pytest.importorskip("openpyxl")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_bytes(f"name,loss\na,1\n{cell},2\nb,4\n".encode())
    assert run("--rule", "kl", "-o", output) == 0
    if output.endswith("xlsx"):
        written = pd.read_excel(output, engine="openpyxl")
    else:
        written = pd.read_csv(output, sep="\t" if "tsv" in output else ",")
    text = cell.strip('"') if cell.endswith('"') else cell
    assert [name.split() for name in written["name"]] == [["a"], text.split(), ["b"]]


def test_merged_labels_are_announced(table, capsys):
    table.assign(kind=["Paris"] * 30 + ["paris"] * 10 + ["Ayr"] * 20).to_csv("in.csv", index=False)
    assert run("--json") == 0
    assert "In 'kind', reading 'paris' as 'Paris'." in capsys.readouterr().err


def test_exit_statuses(table, monkeypatch):
    def fail(options):
        raise gw.ConvergenceError("stalled")

    monkeypatch.setattr("gwsolve.cli.reweight.run", fail)
    assert run() == 3
    monkeypatch.setattr("gwsolve.cli.reweight.run", lambda options: 1)
    assert run() == 1
