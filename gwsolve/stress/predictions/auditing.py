"""The stress test of a model's predictions, by the metric that it ships by."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gwsolve.arguments.alignment import require_aligned
from gwsolve.arguments.arrays import Floats, as_distribution, as_vector, require_choice
from gwsolve.stress.analysis import analyse
from gwsolve.stress.changes import column_change
from gwsolve.stress.checked_rows import Rows
from gwsolve.stress.findings import Kind
from gwsolve.stress.predictions.diagnosis import diagnosed
from gwsolve.stress.predictions.leaks import leaked_columns
from gwsolve.stress.predictions.outcomes import (
    Choices,
    Numbers,
    Outcomes,
    as_choices,
    as_column,
    as_numbers,
    holds_classes,
)
from gwsolve.stress.predictions.scores import METRICS, Measure, Scored
from gwsolve.stress.regions.columns import LabelColumn
from gwsolve.stress.report.wording import percent
from gwsolve.stress.result import StressTest


def audit(
    y: Any,
    prediction: Any,
    X: Any = None,
    *,
    metric: str | Callable[[Any, Any], Any] | None = None,
    baseline: Any = None,
    positive: Any = None,
    sample_weight: Any = None,
    hold: Any = None,
    groups: Any = None,
    embeddings: Any = None,
    text: Any = None,
    keep: Collection[str] = (),
    max_regions: int = 3,
    n_neighbors: int = 10,
    random_state: Any = 0,
) -> StressTest:
    """`stress_test` from targets and predictions. Each region also says why the model fails.

    Parameters
    ----------
    y, prediction
        For rows that the model was not fitted to. Predictions are numbers, labels, the probability
        of one of two classes, or a column of probabilities a class: named after the classes, or
        in their sorted order.
    metric
        ``"error"``, ``"fnr"``, ``"fpr"``, ``"log_loss"``, ``"brier"``, ``"auc"`` (as 1 − AUC),
        ``"absolute"``, ``"squared"``, ``"relative"`` or ``"bias"``; or a function of ``y`` and
        ``prediction`` that gives a loss a row. The default is the absolute error of numbers, the
        Brier score of one column of probabilities, and otherwise the error rate.
    baseline
        A second model's predictions. The loss is then the new model's less the baseline's, and
        the regions are where the new model is worse.
    positive
        The class that a rate is about, and that one column of probabilities is of. By default it
        is the one that the column favours; or 1, true or yes; or the rarer one.
    keep
        Columns of ``X`` to use even if they repeat the loss or look like another prediction.
        Other such columns are left out, with a note.
    X, sample_weight, hold, groups, embeddings, text, max_regions, n_neighbors, random_state
        As in `stress_test`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = {"age": rng.integers(18, 80, 5000), "hours": rng.integers(5, 60, 5000)}
    >>> y = X["hours"] + 5 * (X["age"] > 60) + rng.normal(size=5000)
    >>> region = audit(y, X["hours"], X, metric="bias").regions[0]
    >>> region.description, region.cause, round(region.mean_loss)
    ('age > 60', 'off', -5)
    """
    given = {"hold": hold, "groups": groups, "embeddings": embeddings, "text": text}
    models = {"prediction": prediction} | ({} if baseline is None else {"baseline": baseline})
    require_aligned(y=y, X=X, sample_weight=sample_weight, **models, **given)
    y, models = as_column(y), {name: as_column(model) for name, model in models.items()}
    _require_rows(y, models)
    base = as_distribution(sample_weight, "sample_weight", len(y))
    chosen, outcomes = _read(y, models, metric, positive)
    kind: Kind = "difference" if len(models) > 1 else "bias" if metric == "bias" else "loss"
    scored = [
        Scored(_called(metric, y, model)) if callable(metric) else chosen.score(each, base)
        for model, each in zip(models.values(), outcomes, strict=True)
    ]
    own, is_counted, counted = scored[0]
    counts = base if is_counted is None else base * is_counted
    if not counts.any():
        raise ValueError(f"the {chosen.name} is about {counted}, but there are none")
    losses = np.where(counts > 0, own - scored[1].losses if len(scored) > 1 else own, 0.0)
    rows, notes = without_leaks(Rows.of(losses, X, counts, **given), own, outcomes[0], keep)
    result = analyse(rows, kind, chosen.name, max_regions, n_neighbors, random_state)
    notes += [each.note for each in outcomes if isinstance(each, Choices) and each.note]
    features = rows.embeddings if rows.table is None else rows.table
    return replace(
        result,
        regions=[
            region if outcomes[0] is None else diagnosed(region, outcomes[0], features, base)
            for region in result.regions
        ],
        is_rate=chosen.is_rate or (metric == "bias" and isinstance(outcomes[0], Choices)),
        counted=counted,
        means=(_mean(scored[1], counts), _mean(scored[0], counts)) if len(scored) > 1 else None,
        outcomes=_shown(y, models, outcomes, result.outcomes),
        notes=(*result.notes, *notes, *_class_balance(result, outcomes[0])),
    )


def without_leaks(
    rows: Rows, losses: Floats, outcomes: Outcomes | None, keep: Collection[str]
) -> tuple[Rows, list[str]]:
    """Less the columns that give the outcome away, with a note on each."""
    if not isinstance(rows.table, pd.DataFrame):
        return rows, []
    leaks = leaked_columns(rows.table, losses, outcomes, [keep] if isinstance(keep, str) else keep)
    notes = [f"Left out {name!r}: {reason}." for name, reason in leaks.items()]
    if len(leaks) < rows.table.shape[1]:
        return replace(rows, table=rows.table.drop(columns=list(leaks))), notes
    if rows.embeddings is None and rows.texts is None and rows.groups is None:
        raise ValueError(f"no column is left to say which rows are alike. {' '.join(notes)}")
    return replace(rows, table=None), notes


def _require_rows(y: Any, models: dict[str, Any]) -> None:
    if y.ndim != 1 or not len(y):
        raise ValueError(f"y must hold one target a row, but has shape {y.shape}")
    for name, model in models.items():
        if model.ndim not in (1, 2) or len(model) != len(y):
            raise ValueError(
                f"{name} must have a row for each of the {len(y)} targets, "
                f"but has shape {model.shape}"
            )


def _read(y: Any, models: dict[str, Any], metric: Any, positive: Any) -> tuple[Measure, list[Any]]:
    """The metric, and each model's outcomes; ``None`` for those that only a function can read."""
    if callable(metric):
        name = getattr(metric, "__name__", "<").replace("_", " ").strip()
        chosen = METRICS["absolute"]._replace(name="loss" if name.startswith("<") else name)
        try:
            return chosen, _read(y, models, None, positive)[1]
        except (ValueError, TypeError):
            return chosen, [None] * len(models)
    if metric is not None:
        require_choice(metric, "metric", tuple(METRICS))
    if metric == "bias" and len(models) > 1:
        raise ValueError(
            "a bias is not worse row by row; compare models by 'absolute' or 'squared'"
        )
    takes, prediction = METRICS[metric].takes if metric else None, models["prediction"]
    if takes is Numbers or (not takes and positive is None and not holds_classes(y, prediction)):
        return METRICS[metric or "absolute"], [as_numbers(y, m, name) for name, m in models.items()]
    own = as_choices(y, prediction, "prediction", positive)
    outcomes = [own]
    if "baseline" in models:
        other = as_choices(y, models["baseline"], "baseline", positive)
        outcomes.append(replace(other, positive=own.positive))
    is_scored = prediction.ndim == 1 and all(each.scores is not None for each in outcomes)
    return METRICS[metric or ("brier" if is_scored else "error")], outcomes


def _called(metric: Callable[[Any, Any], Any], y: Any, prediction: Any) -> Floats:
    losses = metric(np.asarray(y), np.asarray(prediction))
    if np.ndim(losses) == 0:
        raise ValueError(
            "metric must give a loss for each row, but gave one number; "
            "for example, use lambda y, prediction: abs(y - prediction)"
        )
    return as_vector(losses, "metric(y, prediction)", len(y))


def _mean(scored: Scored, weights: Floats) -> float:
    return float(np.average(scored.losses, weights=weights))


def _shown(y: Any, models: dict[str, Any], outcomes: list[Any], texts: Any) -> pd.DataFrame:
    """The target and each model's prediction: for many probabilities, the likeliest class."""
    columns = {"target": np.asarray(y)}
    for (name, model), each in zip(models.items(), outcomes, strict=True):
        if model.ndim == 1:
            columns[name] = np.asarray(model)
        elif each is not None:
            columns[name] = np.array([*each.classes.labels, "other"], object)[each.chosen]
    return pd.concat([texts, pd.DataFrame(columns)], axis=1)


def _class_balance(result: StressTest, outcomes: Outcomes | None) -> list[str]:
    """A shift of the features can move the classes too, which should surprise no one."""
    if not isinstance(outcomes, Choices):
        return []
    column = LabelColumn("the target", outcomes.actual[result.rows], outcomes.classes.labels)
    change = column_change(column, result.base, result.weights, width=1)
    if change is None:
        return []
    return [
        f"The change also moves the share of rows where {change.label} from "
        f"{percent(change.before)} to {percent(change.after)}. Hold the target to keep it fixed."
    ]
