import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

import gwsolve as gw
from tests.stress.problems import topics

RNG = np.random.default_rng(0)
SIZE = 150
X, WEIGHTS = RNG.normal(size=(SIZE, 2)), RNG.uniform(0.5, 2, SIZE)
CHANCE = expit(3 * X[:, 0]).round(1)
FLAG = 1 * (RNG.random(SIZE) < CHANCE)
CHANCES = softmax(3 * X @ [[1, -1, 0], [0, 0, 1]], axis=1)
KIND = (RNG.random((SIZE, 1)) > CHANCES.cumsum(axis=1)).sum(axis=1)
PRICE, GUESS = 9 + X[:, 0] + RNG.normal(size=SIZE), 9.5 + X[:, 0]
ANIMALS = np.array(["ant", "bee", "cat"])


def mean(y, prediction, **options):
    """With groups alone nothing is fitted, which keeps these tests quick."""
    result = gw.audit(y, prediction, groups=np.zeros(len(y)), sample_weight=WEIGHTS, **options)
    return result.mean_loss


def weighted(function, *arguments, **options):
    return function(*arguments, sample_weight=WEIGHTS, **options)


BRIER = weighted(metrics.brier_score_loss, FLAG, CHANCE)
ERROR = weighted(metrics.zero_one_loss, FLAG, CHANCE > 0.5)
KIND_ERROR = weighted(metrics.zero_one_loss, KIND, CHANCES.argmax(axis=1))


@pytest.mark.parametrize(
    ("metric", "y", "prediction", "expected"),
    [
        ("error", FLAG, CHANCE, ERROR),
        ("fnr", FLAG, CHANCE, 1 - weighted(metrics.recall_score, FLAG, CHANCE > 0.5)),
        ("fpr", FLAG, CHANCE, 1 - weighted(metrics.recall_score, FLAG, CHANCE > 0.5, pos_label=0)),
        ("log_loss", FLAG, CHANCE, weighted(metrics.log_loss, FLAG, CHANCE)),
        ("brier", FLAG, CHANCE, BRIER),
        ("auc", FLAG, CHANCE, 1 - weighted(metrics.roc_auc_score, FLAG, CHANCE)),
        ("auc", FLAG, X[:, 0], 1 - weighted(metrics.roc_auc_score, FLAG, X[:, 0])),
        ("bias", FLAG, CHANCE, np.average(CHANCE - FLAG, weights=WEIGHTS)),
        ("error", KIND, CHANCES, KIND_ERROR),
        ("log_loss", KIND, CHANCES, weighted(metrics.log_loss, KIND, CHANCES)),
        ("brier", KIND, CHANCES, np.average(((CHANCES - np.eye(3)[KIND]) ** 2).sum(1), 0, WEIGHTS)),
        (
            "auc",
            KIND,
            CHANCES,
            1
            - weighted(metrics.roc_auc_score, KIND, CHANCES, multi_class="ovr", average="weighted"),
        ),
        ("absolute", PRICE, GUESS, weighted(metrics.mean_absolute_error, PRICE, GUESS)),
        ("squared", PRICE, GUESS, weighted(metrics.mean_squared_error, PRICE, GUESS)),
        ("relative", PRICE, GUESS, weighted(metrics.mean_absolute_percentage_error, PRICE, GUESS)),
        ("bias", PRICE, GUESS, np.average(GUESS - PRICE, weights=WEIGHTS)),
        (lambda y, p: 1.0 * (p > y), PRICE, GUESS, np.average(GUESS > PRICE, weights=WEIGHTS)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_mean_loss_is_scikit_learns_metric(metric, y, prediction, expected):
    assert mean(y, prediction, metric=metric) == pytest.approx(expected)


NAMED = pd.DataFrame(CHANCES[:, ::-1], columns=["P(Cat)", "p_bee", "ant_prob"])
RATING = RNG.integers(1, 11, SIZE)
DIGIT = np.where(RNG.random(SIZE) < 0.3, RNG.integers(1, 11, SIZE), RATING)


@pytest.mark.parametrize(
    ("y", "prediction", "options", "expected"),
    [
        (2 - FLAG, CHANCE, {}, BRIER),
        (1 + FLAG, CHANCE, {}, BRIER),
        (FLAG, 1 - CHANCE, {}, BRIER),
        (2 * FLAG - 1, CHANCE, {}, BRIER),
        (pd.Series((2 - FLAG).astype(str), dtype="category"), CHANCE, {}, BRIER),
        (np.where(FLAG, "bad", "good"), CHANCE[:, None], {}, BRIER),
        (2 - FLAG, CHANCE, {"positive": "2"}, weighted(metrics.brier_score_loss, 1 - FLAG, CHANCE)),
        (FLAG, CHANCE > 0.5, {}, ERROR),
        (FLAG == 1, np.where(CHANCE > 0.5, "1.0", "0"), {}, ERROR),
        (np.where(FLAG, "Yes", "No"), 1.0 * (CHANCE > 0.5), {}, ERROR),
        (ANIMALS[KIND], np.char.upper(ANIMALS[CHANCES.argmax(axis=1)]), {}, KIND_ERROR),
        (ANIMALS[KIND], NAMED, {}, KIND_ERROR),
        (KIND + 1, pd.DataFrame(CHANCES), {}, KIND_ERROR),
        (RATING, np.where(RATING > 5, RATING - 1, RATING + 1), {}, 1),
        (RATING, np.where(RATING > 5, RATING - 4, RATING + 4), {}, 4),
        (RATING, DIGIT, {}, weighted(metrics.zero_one_loss, RATING, DIGIT)),
    ],
)
def test_labels_and_probabilities_are_read_as_they_are_meant(y, prediction, options, expected):
    assert mean(y, prediction, **options) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("y", "prediction", "options", "message"),
    [
        (RATING, CHANCE, {}, "10 classes, but prediction is one column"),
        (FLAG, X[:, 0], {"metric": "error"}, "row . is neither"),
        (FLAG, FLAG[::-1], {"metric": "auc"}, "needs scores"),
        (FLAG, FLAG[::-1], {"metric": "log_loss"}, "needs probabilities"),
        (ANIMALS[KIND], CHANCES, {"metric": "fnr"}, "name it with positive"),
        (ANIMALS[KIND], CHANCES, {"positive": "dog"}, "the classes are 'ant', 'bee', 'cat'"),
        (ANIMALS[KIND], CHANCES[:, [1, 2, 0]], {}, "order of the classes"),
        (ANIMALS[KIND], CHANCES[:, :2], {}, "add up to"),
        (ANIMALS[KIND], ["dog"] * SIZE, {}, "'dog', which is neither"),
        ([None, *(FLAG[1:] == 1)], CHANCE, {}, r"y\[0\] is missing"),
        (FLAG, CHANCE, {"metric": "relative"}, "is 0"),
        (PRICE, GUESS, {"metric": "rmse"}, "'squared'"),
        (PRICE, GUESS, {"metric": metrics.r2_score}, "a loss for each row"),
        (PRICE, GUESS, {"metric": "bias", "baseline": PRICE}, "compare models by"),
        (PRICE, GUESS[1:], {}, "prediction must have a row for each"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(y, prediction, options, message):
    with pytest.raises(ValueError, match=message):
        mean(y, prediction, **options)


def people(size=5000):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"age": rng.integers(18, 80, size), "skill": rng.normal(size=size)})
    return frame, (frame["age"] > 65).to_numpy(), rng


@pytest.mark.parametrize(
    ("trouble", "cause", "words"),
    [("offset", "off", "too low"), ("slope", "off", "pattern"), ("noise", "noisy", "noisy")],
)
def test_a_regression_is_off_or_noisy(trouble, cause, words):
    frame, is_old, rng = people()
    extra = {
        "offset": 3,
        "slope": 3 * np.sign(np.sin(4 * frame["skill"])),
        "noise": 3 * rng.normal(size=5000),
    }[trouble]
    y = frame["skill"] + rng.normal(size=5000) + is_old * extra
    region = gw.audit(y, frame["skill"], frame).regions[0]
    assert ("age > 65" in region.description, region.cause) == (True, cause)
    assert words in region.explanation


@pytest.mark.parametrize("as_labels", [False, True])
@pytest.mark.parametrize(("truth", "said", "cause"), [(0.45, 0.45, "noisy"), (0.8, 0.2, "off")])
def test_a_classifier_is_off_or_noisy(truth, said, cause, as_labels):
    frame, is_old, rng = people()
    usual = expit(8 * frame["skill"])
    y, chance = rng.random(5000) < np.where(is_old, truth, usual), np.where(is_old, said, usual)
    region = gw.audit(y, chance > 0.5 if as_labels else chance, frame, metric="error").regions[0]
    assert (region.description, region.cause) == ("age > 65", cause)


def test_a_rate_counts_its_own_class_and_names_those_who_are_missed():
    frame, is_old, rng = people()
    y = rng.random(5000) < 0.3
    result = gw.audit(y, y & (rng.random(5000) > np.where(is_old, 0.8, 0.1)), frame, metric="fnr")
    assert np.array_equal(result.rows, np.flatnonzero(y))
    assert np.array_equal(result.regions[0].mask, is_old)
    assert result.regions[0].interval[0] < 0.8 < result.regions[0].interval[1]


def test_bias_is_sought_in_both_directions():
    frame, is_old, rng = people()
    errors = rng.normal(size=5000) - 3 * is_old + 1.5 * (frame["age"] <= 25)
    result = gw.audit(frame["skill"], frame["skill"] + errors, frame, metric="bias")
    assert [region.description for region in result.regions] == ["age > 65", "age <= 25"]
    assert [region.mean_loss for region in result.regions] == pytest.approx([-3, 1.5], abs=0.2)
    assert result.interval()[0] < result.risk() < result.interval()[1] < result.mean_loss
    assert "too low" in result.finding


def test_a_baseline_shows_where_a_better_model_is_worse():
    frame, is_old, rng = people()
    y, noise = frame["skill"], rng.normal(size=(2, 5000))
    old, new = y + noise[0], y + noise[1] * np.where(is_old, 1.8, 0.4)
    result = gw.audit(y, new, frame, baseline=old)
    assert result.means == pytest.approx((np.abs(old - y).mean(), np.abs(new - y).mean()))
    assert result.mean_loss == pytest.approx(result.means[1] - result.means[0])
    assert result.mean_loss < 0 < result.interval()[0]
    assert [region.description for region in result.regions] == ["age > 65"]


@pytest.mark.parametrize("on_graph", [False, True])
@pytest.mark.parametrize("elsewhere", [0.0, 0.2])
def test_a_model_that_is_only_different_or_no_better_is_not_worse(elsewhere, on_graph):
    topic, points, _ = topics(3000)
    rng, y = np.random.default_rng(2), np.arange(3000) % 2
    rates = np.where(topic < 4, 0.5, [[elsewhere], [0]])
    old, new = y ^ (rng.random((2, 3000)) < rates)
    features = {"embeddings": points} if on_graph else {"X": {"topic": topic}}
    assert gw.audit(y, new, baseline=old, **features).regions == []


def test_columns_that_give_the_outcome_away_are_no_features():
    frame, is_old, rng = people(3000)
    guess = frame["skill"] + frame["age"] / 100
    y = guess + rng.normal(size=3000) * (0.2 + is_old)
    leaks = {
        "miss": (guess - y) ** 2,
        "gap": (y - guess).round(4),
        "forecast_v1": y + rng.normal(0, 0.1, 3000),
    }
    result = gw.audit(y, guess, frame.assign(**leaks))
    assert list(result.frame) == ["age", "skill"]
    assert result.risk() == gw.audit(y, guess, frame).risk()
    assert [note.split("'")[1] for note in result.notes] == list(leaks)
    assert "miss" in gw.audit(y, guess, frame.assign(**leaks), keep=["miss"]).regions[0].columns


def test_another_models_output_is_known_without_a_telling_name():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2000, 3)), columns=[*"abc"])
    chance = expit(frame["a"] + frame["b"])
    frame["v1"] = expit(frame["a"] + 0.7 * frame["b"])
    assert list(gw.audit(rng.random(2000) < chance, chance, frame).frame) == [*"abc"]
