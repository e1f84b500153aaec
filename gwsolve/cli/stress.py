"""``gwsolve stress``: where a model fails, as a summary and one HTML page."""

import argparse
import math
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gwsolve.cli.inputs import add_table_options, load_table, print_json
from gwsolve.cli.progress import say, stage

if TYPE_CHECKING:
    from gwsolve.stress import StressTest

_FAILED = 1
_METRICS = "error, fnr, fpr, log_loss, brier, auc, absolute, squared, relative or bias"


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        "stress",
        help="find where a model fails, and by how much under shift",
        description="Print a summary and write one self-contained HTML page.",
        epilog="example: gwsolve stress scores.csv --target price --prediction guess -o out.html",
    )
    add_table_options(parser)
    loss = parser.add_argument_group("the loss")
    source = loss.add_mutually_exclusive_group(required=True)
    source.add_argument("--loss", metavar="COL", help="the column of losses")
    source.add_argument("--target", metavar="COL", help="alone, cross-validates a model of its own")
    several: dict[str, Any] = {"metavar": "A,B", "action": "append", "default": []}
    loss.add_argument("--prediction", help="values, labels, or a probability a class", **several)
    loss.add_argument("--baseline", help="a second model's predictions, to compare with", **several)
    loss.add_argument("--metric", metavar="NAME", help=_METRICS)
    loss.add_argument(
        "--positive", metavar="LABEL", help="the class of a probability, or of a rate"
    )
    shift = parser.add_argument_group("the shift")
    shift.add_argument("--weight", metavar="COL", help="a column of sample weights")
    shift.add_argument("--hold", help="columns whose shares must not change", **several)
    shift.add_argument("--group", help="columns whose groups each get a figure", **several)
    shift.add_argument("--text", metavar="COL", help="a column of texts, searched by their words")
    shift.add_argument("--embeddings", metavar="FILE.npy", help="an array with a vector a row")
    parser.add_argument(
        "--fail-above", metavar="X", type=float, help="exit 1 if the headline passes X"
    )
    parser.add_argument("-o", "--output", metavar="OUT", help="default: FILE's name + .stress.html")
    parser.add_argument("--json", action="store_true", help="print JSON; the page then needs -o")
    return parser


def run(options: argparse.Namespace) -> int | None:
    from gwsolve.cli.stressing import stress_table
    from gwsolve.tables.writer import replacing

    for name in ("prediction", "baseline", "metric", "positive"):
        if getattr(options, name) and not options.target:
            raise ValueError(f"--{name} goes with --target, not with --loss")
    if options.fail_above is not None and math.isnan(options.fail_above):
        raise ValueError("--fail-above must be a number")
    name = Path(options.file).name
    output = options.output or (None if options.json else f"{name}.stress.html")
    if (
        output
        and options.embeddings
        and Path(output).resolve() == Path(options.embeddings).resolve()
    ):
        raise ValueError(f"-o would replace the input {options.embeddings}; choose another name")
    with replacing(output) if output else nullcontext() as scratch:
        result = stress_table(load_table(options), options)
        if scratch:
            with stage("Drawing the page"):
                scratch.write_text(result.to_html(title=f"Stress test of {name}"), encoding="utf-8")
    if options.json:
        print_json(result.to_dict())
    for line in result.notes if options.json else [repr(result)]:
        say(line)
    if output:
        say(f"Wrote {output}")
    return None if options.fail_above is None else _gate(result, options.fail_above)


def _gate(result: "StressTest", limit: float) -> int | None:
    size = abs if result.kind == "bias" else float
    if (headline := size(result.risk())) > limit:
        say(f"Failed: the headline, {headline:.4g}, is above {limit:g}.")
        return _FAILED
    if result.verdict == "too few rows" and not all(
        size(end) <= limit for end in result.interval()
    ):
        say(f"Failed: there are too few rows to show that the headline is below {limit:g}.")
        return _FAILED
    say(f"Passed: the headline, {headline:.4g}, is not above {limit:g}.")
    return None
