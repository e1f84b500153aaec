import json

import numpy as np
import pandas as pd
import pytest

from gwsolve.cli import main


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.integers(100, size=1500), "z": rng.normal(size=1500)})
    frame["row_id"] = frame["x"].rank(method="first").astype(int)
    is_hard = frame["x"] > 84
    guess = frame["z"] > 0
    truth = guess ^ (is_hard & (rng.random(1500) < 0.5))
    return frame.assign(
        error=rng.random(1500) + is_hard,
        price=frame["z"] + rng.normal(size=1500) * (0.1 + is_hard),
        estimate=frame["z"],
        label=truth.map({True: "yes", False: "no"}),
        guess=guess.map({True: "yes", False: "no"}),
        chance=0.05 + 0.9 * guess,
    )


def run(frame, *arguments):
    frame[["row_id", "x", "z", *[name for name in arguments if name in frame]]].to_csv(
        "in.csv", index=False
    )
    return main(["stress", "in.csv", *arguments])


@pytest.mark.parametrize(
    ("arguments", "loss_name"),
    [
        ("--loss error", "error"),
        ("--target price --prediction estimate", "absolute error"),
        ("--target label --prediction guess", "error rate"),
        ("--target label --prediction chance", "Brier score"),
        ("--target price", "absolute error"),
        ("--target label", "error rate"),
    ],
)
def test_every_source_of_losses_finds_the_region_and_nothing_leaks(
    frame, capsys, arguments, loss_name
):
    assert run(frame, *arguments.split(), "--json") == 0
    output = capsys.readouterr()
    summary = json.loads(output.out)
    assert (summary["loss_name"], summary["regions"][0]["columns"]) == (loss_name, ["x"])
    assert summary["regions"][0]["share"] == pytest.approx(0.15, abs=0.025)
    assert "Leaving out 'row_id'" in output.err


def test_the_page_is_named_after_the_file(frame, tmp_path, capsys):
    assert run(frame, "--loss", "error") == 0
    assert "x &gt; 84" in (tmp_path / "in.csv.stress.html").read_text("utf-8")
    assert "Where x > 84" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--target lable", "no column 'lable'"),
        ("--loss error --prediction guess", "goes with --target"),
        ("--target label --prediction estimate", "neither one of the target's labels"),
        ("--target price --prediction guess", "not a number"),
    ],
)
def test_bad_input_exits_with_2_and_keeps_the_old_page(frame, tmp_path, capsys, arguments, message):
    (tmp_path / "old.html").write_text("precious")
    assert run(frame, *arguments.split(), "-o", "old.html") == 2
    assert message in capsys.readouterr().err
    assert (tmp_path / "old.html").read_text() == "precious"
