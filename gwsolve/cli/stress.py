"""``gwsolve stress``: where a model fails, as a summary and one HTML page."""

import argparse
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.cli.inputs import (
    add_table_options,
    feature_frame,
    listed_columns,
    load_table,
    print_json,
)
from gwsolve.cli.progress import say, stage

if TYPE_CHECKING:
    import pandas as pd

    from gwsolve.tables import Table

_MAX_CLASSES = 100


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        "stress",
        help="find where a model fails, and by how much under shift",
        description="Print a summary and write one self-contained HTML page.",
        epilog="example: gwsolve stress scores.csv --target price --prediction guess -o out.html",
    )
    add_table_options(parser)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--loss", metavar="COL", help="the column of losses")
    source.add_argument("--target", metavar="COL", help="alone, cross-validates a baseline model")
    parser.add_argument("--prediction", metavar="COL", help="values, labels, or probabilities")
    parser.add_argument("-o", "--output", metavar="OUT", help="default: FILE's name + .stress.html")
    parser.add_argument("--json", action="store_true", help="print JSON; the page then needs -o")
    return parser


def run(options: argparse.Namespace) -> None:
    from gwsolve.stress import stress_test
    from gwsolve.tables.writer import replacing

    if options.prediction and not options.target:
        raise ValueError("--prediction goes with --target, not with --loss")
    name = Path(options.file).name
    output = options.output or (None if options.json else f"{name}.stress.html")
    with replacing(output) if output else nullcontext() as scratch:
        table = load_table(options)
        outcomes = [
            table.find(given)
            for given in (options.loss, options.target, options.prediction)
            if given
        ]
        if len(set(outcomes)) < len(outcomes):
            raise ValueError("--target and --prediction name the same column")
        losses = table.numbers(outcomes[0]) if options.loss else None
        frame = feature_frame(table, options, outcomes)
        losses, loss_name = (
            (losses, outcomes[0])
            if losses is not None
            else _losses(table, options, frame, *outcomes)
        )
        with stage(f"Looking for regions and shifts in {len(frame):,} rows"):
            result = stress_test(losses, frame, loss_name=loss_name)
        if scratch:
            with stage("Drawing the page"):
                scratch.write_text(result.to_html(title=f"Stress test of {name}"), encoding="utf-8")
    print_json(result.to_dict()) if options.json else say(repr(result))
    if output:
        say(f"Wrote {output}")


def _losses(
    table: "Table",
    options: argparse.Namespace,
    frame: "pd.DataFrame",
    target: str,
    prediction: str | None = None,
) -> tuple[Floats, str]:
    import pandas as pd

    from gwsolve.stress.baseline import FOLDS, baseline_predictions

    is_labelled = target in listed_columns(table, options.categorical)
    actual = table.complete(target, is_labelled)
    is_numeric = pd.api.types.is_numeric_dtype(actual)
    is_classes = not is_numeric or actual.nunique() <= 2
    if prediction and (is_classes or _are_labels(actual, table.complete(prediction))):
        return _class_losses(actual, table.complete(prediction, is_labelled), prediction)
    if prediction:
        return np.abs(table.numbers(prediction) - table.numbers(target)), "absolute error"
    if not 1 < actual.nunique() <= (_MAX_CLASSES if is_classes else np.inf):
        raise ValueError(
            f"{target!r} has {actual.nunique():,} classes; a baseline takes 2 to {_MAX_CLASSES}"
        )
    y = pd.factorize(actual)[0] if is_classes else table.numbers(target)
    kind = "classes" if is_classes else "a number (for classes, add it to --categorical)"
    say(f"Predicting {target!r} as {kind}, by gradient boosting in {FOLDS} folds.")
    with stage("Cross-validating the baseline model"):
        predicted = baseline_predictions(frame, y, is_classes)
    return (
        (1.0 * (predicted != y), "error rate")
        if is_classes
        else (np.abs(predicted - y), "absolute error")
    )


def _are_labels(actual: "pd.Series", predicted: "pd.Series") -> bool:
    """Numbers are classes where the predictions only ever repeat a few of the target's values."""
    return bool(
        actual.nunique() <= min(20, len(actual) / 4) and predicted.isin(actual.unique()).all()
    )


def _class_losses(actual: "pd.Series", predicted: "pd.Series", name: str) -> tuple[Floats, str]:
    import pandas as pd

    is_numeric = [pd.api.types.is_numeric_dtype(column) for column in (actual, predicted)]
    truth, guess = (
        (c.astype(float) if all(is_numeric) else c.astype(str).str.casefold()).to_numpy()
        for c in (actual, predicted)
    )
    known = np.isin(guess, np.unique(truth))
    if (
        is_numeric[1]
        and not known.all()
        and actual.nunique() == 2
        and predicted.between(0, 1).all()
    ):
        chance, labels = predicted.to_numpy(float), sorted(actual.unique())
        errors = [(chance - (actual == label).to_numpy(float)) ** 2 for label in labels]
        # Of numbers the larger is the positive class; of words, the one that the column favours.
        positive = 1 if is_numeric[0] else int(np.argmin([error.mean() for error in errors]))
        say(f"Reading {name!r} as the probability of '{labels[positive]}'.")
        return errors[positive], "Brier score"
    if known.mean() < 0.9:
        odd = predicted.iloc[int(np.argmin(known))]
        raise ValueError(
            f"{name!r} has '{odd}', which is neither one of the target's labels nor a probability"
        )
    return 1.0 * (truth != guess), "error rate"
