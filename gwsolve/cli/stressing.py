"""From a table's columns, as the options name them, to a stress test."""

import argparse
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gwsolve.arguments.arrays import require_choice
from gwsolve.cli.inputs import feature_frame, listed_columns
from gwsolve.cli.progress import say, stage
from gwsolve.stress import StressTest, audit
from gwsolve.stress.analysis import analyse
from gwsolve.stress.checked_rows import Rows
from gwsolve.stress.predictions.auditing import without_leaks
from gwsolve.stress.predictions.baseline import FOLDS, baseline_predictions
from gwsolve.stress.predictions.classes import Classes
from gwsolve.stress.predictions.outcomes import Choices
from gwsolve.stress.predictions.scores import METRICS
from gwsolve.tables import Table
from gwsolve.tables.cells import is_numeric

#: Boosting grows a tree a class at each step.
_MAX_CLASSES = 100


def stress_table(table: Table, options: argparse.Namespace) -> StressTest:
    if options.metric:
        require_choice(options.metric, "--metric", tuple(METRICS))
    source = table.find(options.loss or options.target)
    models = [listed_columns(table, names) for names in (options.prediction, options.baseline)]
    if len({source, *models[0], *models[1]}) <= len(models[0]) + len(models[1]):
        raise ValueError("--target, --prediction and --baseline must name different columns")
    others = [table.find(name) for name in (options.weight, options.text) if name]
    arguments = _shift_arguments(table, options)
    is_optional = any(arguments[name] is not None for name in ("embeddings", "text", "groups"))
    losses = table.numbers(source) if options.loss else None
    frame = feature_frame(table, options, [source, *models[0], *models[1], *others], is_optional)
    X, keep = frame if frame.shape[1] else None, listed_columns(table, options.features)
    label = f"Looking for regions and shifts in {len(table.cells):,} rows"
    if losses is not None:
        with stage(label):
            rows, notes = without_leaks(Rows.of(losses, X, **arguments), losses, None, keep)
            result = analyse(rows, loss_name=source)
        return replace(result, notes=(*result.notes, *notes))
    is_labelled = source in listed_columns(table, options.categorical)
    y = table.complete(source, is_labelled).reset_index(drop=True)
    prediction, baseline = (_predictions(table, names, y, options.metric) for names in models)
    if prediction is None:
        prediction = _own_predictions(frame, y.rename(source), options.metric)
    arguments |= {"metric": options.metric, "baseline": baseline, "positive": options.positive}
    with stage(label):
        result = audit(y, prediction, X, keep=keep, **arguments)
    say(
        f"The loss is the {result.loss_name}." + " --metric chooses another." * (not options.metric)
    )
    return result


def _shift_arguments(table: Table, options: argparse.Namespace) -> dict[str, Any]:
    def labels(lists: list[str]) -> pd.DataFrame | None:
        names = listed_columns(table, lists)
        return table.frame(names, names) if names else None

    weights = None
    if options.weight:
        weights = table.numbers(name := table.find(options.weight))
        table.require(name, weights >= 0, "is negative; use 0 to leave a row out")
    return {
        "sample_weight": weights,
        "hold": labels(options.hold),
        "groups": labels(options.group),
        "embeddings": _embeddings(options.embeddings) if options.embeddings else None,
        "text": table.text(table.find(options.text)) if options.text else None,
    }


def _embeddings(path: str) -> np.ndarray:
    try:
        with open(path, "rb") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path} is not one array saved by numpy.save ({error})") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{path} must hold numbers, not {array.dtype}")
    return np.asarray(array)


def _predictions(table: Table, names: list[str], y: pd.Series, metric: str | None) -> Any:
    if len(names) != 1:
        return pd.DataFrame({name: table.numbers(name) for name in names}) if names else None
    # Where it has to be a number, the table can say on which line it is not.
    if not _may_be_classes(y, metric):
        return table.numbers(names[0])
    return table.complete(names[0]).reset_index(drop=True)


def _may_be_classes(y: pd.Series, metric: str | None) -> bool:
    takes = METRICS[metric].takes if metric else None
    return takes is Choices if takes else not is_numeric(y) or y.nunique() <= 2


def _own_predictions(frame: pd.DataFrame, y: pd.Series, metric: str | None) -> Any:
    if not frame.shape[1]:
        raise ValueError("--target alone needs feature columns to fit to; give --prediction")
    is_classes, count = _may_be_classes(y, metric), y.nunique()
    if not 1 < count <= (_MAX_CLASSES if is_classes else np.inf):
        raise ValueError(f"{y.name!r} has {count:,} classes; a baseline takes 2 to {_MAX_CLASSES}")
    if not (is_classes or is_numeric(y)):
        raise ValueError(f"--metric {metric} needs numbers, but {y.name!r} holds labels")
    kind = "classes" if is_classes else "a number (for classes, add it to --categorical)"
    say(f"Predicting {y.name!r} as {kind}, by gradient boosting in {FOLDS} folds.")
    with stage("Cross-validating that model"):
        if not is_classes:
            return baseline_predictions(frame, y.to_numpy(float), is_classes=False)
        classes = Classes.of(y)
        probabilities = baseline_predictions(frame, classes.codes, is_classes=True)
    return pd.DataFrame(probabilities, columns=[str(label) for label in classes.labels])
