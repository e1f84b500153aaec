import json

import numpy as np
import pandas as pd
import pytest

from gwsolve.cli import main
from tests.stress.problems import topics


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
    named = [name for name in dict.fromkeys(arguments) if name in frame]
    frame[["row_id", "x", "z", *named]].to_csv("in.csv", index=False)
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
    assert "1. x > 84" in capsys.readouterr().err


def summary(capsys, frame, arguments, status=0):
    assert run(frame, *arguments.split(), "--json") == status
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(("limit", "status"), [("0.75", 1), ("1.2", 0)])
def test_the_gate_is_on_the_headline_and_the_page_is_still_written(frame, tmp_path, limit, status):
    assert frame["error"].mean() < 0.75
    assert run(frame, "--loss", "error", "--fail-above", limit) == status
    assert (tmp_path / "in.csv.stress.html").exists()


def test_too_few_rows_do_not_pass_the_gate(frame, capsys):
    few = frame.assign(error=0).head(12)
    assert summary(capsys, few, "--loss error --fail-above 0.1", 1)["verdict"] == "too few rows"


@pytest.mark.parametrize("more", ["", "--categorical code", "--positive 1"])
def test_labels_1_and_2_with_the_probability_of_1(frame, capsys, more):
    frame["code"] = np.where(frame["label"] == "yes", 1, 2)
    frame[["x", "z", "code", "chance"]].to_csv("in.csv", index=False)
    assert main(f"stress in.csv --target code --prediction chance --json {more}".split()) == 0
    output = capsys.readouterr()
    expected = np.mean((frame["chance"] - (frame["code"] == 1)) ** 2)
    assert json.loads(output.out)["mean_loss"] == pytest.approx(expected)
    assert "The loss is the Brier score" in output.err


def test_two_models_weights_held_labels_and_groups(frame, capsys):
    frame = frame.assign(old=frame["label"], n=1 + (frame["z"] > 0), side=frame["x"] > 49)
    found = summary(
        capsys,
        frame,
        "--target label --prediction guess --baseline old --metric fnr --positive yes "
        "--weight n --group side",
    )
    positives = frame[frame["label"] == "yes"]
    missed = np.average(positives["guess"] == "no", weights=positives["n"])
    assert (found["baseline_loss"], found["mean_loss"]) == pytest.approx((0, missed))
    assert [group["group"] for group in found["groups"]] == ["True", "False"]
    held, free = (summary(capsys, frame, f"--loss error {x}")["risk"] for x in ("--hold side", ""))
    assert held < free - 0.02


def test_a_column_of_probabilities_for_each_class(frame, capsys):
    columns = {"p_yes": frame["chance"], "p_no": 1 - frame["chance"]}
    frame[["x", "label"]].assign(**columns).to_csv("in.csv", index=False)
    assert (
        main(["stress", "in.csv", "--target", "label", "--prediction", "p_yes,p_no", "--json"]) == 0
    )
    expected = np.mean(frame["label"] != frame["guess"])
    assert json.loads(capsys.readouterr().out)["mean_loss"] == pytest.approx(expected)


@pytest.mark.parametrize("more", ["", "--embeddings points.npy"])
def test_texts_need_no_other_column(capsys, more):
    topic, points, texts = topics(1000)
    np.save("points.npy", points)
    pd.DataFrame({"says": texts, "wrong": 1 * (topic == 3)}).to_csv("in.csv", index=False)
    assert main(f"stress in.csv --loss wrong --text says --json {more}".split()) == 0
    assert "refund" in json.loads(capsys.readouterr().out)["regions"][0]["words"]


def test_a_column_with_one_filled_cell(frame, capsys):
    frame["z"] = frame["z"].where(frame.index == 5)
    assert summary(capsys, frame, "--target error")["mean_loss"] == pytest.approx(0.26, abs=0.02)


def test_prices_with_a_currency_sign_give_the_same_findings(frame, capsys):
    frame = frame.assign(price=(1e5 * (9 + frame["price"])).round(), x=1000 * frame["x"])
    money = frame.assign(**{name: frame[name].map("${:,.0f}".format) for name in ("price", "x")})
    plain, written = (summary(capsys, table, "--target price") for table in (frame, money))
    assert plain["regions"]
    assert written == plain


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--target lable", "no column 'lable'"),
        ("--loss error --prediction guess", "goes with --target"),
        ("--target label --prediction estimate", "neither one of the target's labels"),
        ("--target price --prediction guess", "not a number"),
        ("--target label --metric recall", "--metric must be one of"),
        ("--target label --prediction guess --baseline guess", "different columns"),
        ("--loss error --weight estimate", "is negative"),
        ("--loss error --embeddings in.csv", "not one array"),
        ("--loss error --embeddings none.npy", "No such file"),
    ],
)
def test_bad_input_exits_with_2_and_keeps_the_old_page(frame, tmp_path, capsys, arguments, message):
    (tmp_path / "old.html").write_text("precious")
    assert run(frame, *arguments.split(), "-o", "old.html") == 2
    assert message in capsys.readouterr().err
    assert (tmp_path / "old.html").read_text() == "precious"
