"""``gwsolve reweight``: add worst-case weights to a table."""

import argparse
import dataclasses
import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

import gwsolve as gw
from gwsolve.cli.inputs import add_table_options, feature_frame, load_table, print_json
from gwsolve.cli.progress import say, stage

if TYPE_CHECKING:
    from gwsolve.tables import Table

RULES: dict[str, type[gw.Rule]] = {
    "geometric": gw.GeometricWasserstein,
    "flow": gw.GradientFlow,
    "kl": gw.KL,
    "chi2": gw.ChiSquare,
    "cressie-read": gw.CressieRead,
    "cvar": gw.CVaR,
    "tv": gw.TotalVariation,
    "wasserstein": gw.Wasserstein,
    "huber": gw.Huber,
    "mom": gw.MedianOfMeans,
}
_PARAMETERS = {
    "ess": "effective sample size to aim for, as a fraction (default: 0.5)",
    "radius": "size of the ball",
    "penalty": "price of a unit of divergence",
    "time": "how long the flow runs",
    "alpha": "the worst share of rows, for cvar",
    "entropy": "entropy term, for geometric and flow",
    "step": "fixed Euler step, for flow",
    "power": "for cressie-read",
    "c": "clipping distance, for huber",
    "k": "outliers to tolerate, for mom",
}


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        "reweight",
        help="add worst-case weights to a table of losses",
        description="Write the table's rows in order, with a 'weight' column that sums to 1.",
        epilog="example: gwsolve reweight scores.csv --loss error --ess 0.5 -o weighted.csv",
    )
    add_table_options(parser)
    parser.add_argument("--loss", metavar="COL", required=True, help="the column of losses")
    parser.add_argument("--base-weights", metavar="COL", help="a column of starting weights")
    parser.add_argument("-o", "--output", metavar="OUT", help="default: standard output")
    parser.add_argument(
        "--json", action="store_true", help="print the summary as JSON; rows then need -o"
    )
    graph = parser.add_argument_group("graph")
    graph.add_argument("--edges", metavar="FILE", help="source,target[,weight]; rows count from 0")
    graph.add_argument("--neighbors", metavar="K", type=int, default=10, help="default: 10")
    rule = parser.add_argument_group("rule")
    rule.add_argument("--rule", choices=RULES, default="geometric", help="default: geometric")
    for name, meaning in _PARAMETERS.items():
        rule.add_argument(
            f"--{name}", metavar="X", type=int if name == "k" else float, help=meaning
        )
    rule.add_argument("--seed", type=int, default=0, help="for mom's blocks (default: 0)")
    rule.add_argument("--tol", type=float, default=1e-3, help="L1 error allowed (default: 0.001)")
    return parser


def run(options: argparse.Namespace) -> None:
    from gwsolve.tables.writer import check_writable, replacing, write_table

    rule = _rule(options)
    with replacing(options.output) if options.output else nullcontext(sys.stdout) as target:
        table = load_table(options)
        check_writable(table, target)
        loss = table.find(options.loss)
        base = table.find(options.base_weights) if options.base_weights else None
        losses, base_weights = table.numbers(loss), table.numbers(base) if base else None
        graph = _graph(table, options, [loss, base or loss]) if rule.needs_graph else None
        with stage(f"Solving {rule!r}"):
            result = gw.reweight(
                losses, rule, graph=graph, base_weights=base_weights, tol=options.tol
            )
        if options.output or not options.json:
            with stage("Writing the rows") if options.output else nullcontext():
                write_table(table, {_weight_name(table): result.weights}, target)
    _summarise(result, float(np.average(losses, weights=base_weights)), options.json)


def _rule(options: argparse.Namespace) -> gw.Rule:
    rule = RULES[options.rule]()
    given = {name: value for name in _PARAMETERS if (value := getattr(options, name)) is not None}
    if foreign := [name for name in given if name not in rule.get_params()]:
        own = ", ".join(f"--{name}" for name in _PARAMETERS if name in rule.get_params())
        raise ValueError(f"--rule {options.rule} has no --{foreign[0]}; it takes {own}")
    if "random_state" in rule.get_params():
        given["random_state"] = options.seed
    return rule.with_params(**given)


def _graph(table: "Table", options: argparse.Namespace, outcomes: list[str]) -> gw.Graph:
    from gwsolve.tables import encode_features

    if options.edges:
        return _read_edges(options.edges, len(table.cells), options.decimal)
    frame = feature_frame(table, options, outcomes)
    with stage(f"Finding the neighbours of {len(frame):,} rows"):
        return gw.knn_graph(encode_features(frame), options.neighbors)


def _read_edges(path: str, size: int, decimal: str | None) -> gw.Graph:
    from gwsolve.tables import read_table

    table = read_table(path, decimal, column="source")
    try:
        ends = [table.find("source"), table.find("target")]
        source, target = map(table.numbers, ends)
        # A third column is taken for the weights, so that a misspelt name cannot drop them.
        has_weights = len(table.names) == 3 or table.has("weight")
        weights = table.numbers(table.find("weight")) if has_weights else np.ones(source.size)
        for name, rows in zip(ends, (source, target), strict=True):
            bad = (rows < 0) | (rows >= size) | (rows % 1 != 0)
            table.require(name, ~bad, f"is not a row number from 0 to {size - 1}")
        if has_weights:
            table.require(table.find("weight"), weights >= 0, "is negative; correct or drop it")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    # An edge listed twice, either way round, counts once, with its larger weight.
    source, target = np.minimum(source, target), np.maximum(source, target)
    heaviest = np.argsort(-weights)
    pairs = (source.astype(np.int64) * size + target.astype(np.int64))[heaviest]
    pairs, first = np.unique(pairs, return_index=True)
    return gw.Graph(sparse.coo_array((weights[heaviest[first]], divmod(pairs, size)), (size, size)))


def _weight_name(table: "Table") -> str:
    name, attempt = "weight", 1
    while table.has(name):
        name, attempt = f"weight_{attempt + 1}", attempt + 1
    if attempt > 1:
        say(f"The table already has a 'weight' column, so the new one is {name!r}.")
    return name


def _summarise(result: gw.Reweighting, mean: float, as_json: bool) -> None:
    if as_json:
        names = (field.name for field in dataclasses.fields(result))
        fields = {name: getattr(result, name) for name in names if not name.startswith("_")}
        size = fields.pop("weights").size
        print_json(fields | {"rule": repr(result.rule), "mean_loss": mean, "n_samples": size})
        return
    say(f"{result.rule!r} on {result.weights.size:,} rows")
    say(f"  mean loss              {mean:.6g}")
    say(f"  reweighted loss        {result.risk:.6g}")
    say(f"  effective sample size  {result.ess:.1%}")
    say(f"  L1 error of weights    {result.error:.1g}")
