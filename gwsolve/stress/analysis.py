"""The stress test's steps."""

from typing import Any

import numpy as np
import pandas as pd

from gwsolve.arguments.alignment import require_aligned
from gwsolve.arguments.arrays import Floats, Indices, require_count
from gwsolve.arguments.partitions import Partition
from gwsolve.stress.changes import main_changes
from gwsolve.stress.checked_rows import Rows
from gwsolve.stress.findings import REPORTED_ESS, Kind
from gwsolve.stress.geometry import geometric_curve
from gwsolve.stress.regions.conditions import dense_columns
from gwsolve.stress.regions.region import Found, Region
from gwsolve.stress.result import StressTest
from gwsolve.stress.shifts import Outlook, Shifts
from gwsolve.stress.study import Study, described


def stress_test(
    losses: Any,
    X: Any = None,
    *,
    sample_weight: Any = None,
    hold: Any = None,
    groups: Any = None,
    embeddings: Any = None,
    text: Any = None,
    max_regions: int = 3,
    n_neighbors: int = 10,
    loss_name: str = "loss",
    random_state: Any = 0,
) -> StressTest:
    """Find where a model fails, and how far its mean loss could rise if the mix of rows changed.

    Each row's expected loss is estimated from the other rows. The worst shift of those is then
    measured on the rows' own losses, so noise cannot inflate it.

    Parameters
    ----------
    losses
        One a row, from data that the model was not fitted to.
    X
        An array, a sparse matrix, or a data frame with numbers, categories, dates and gaps.
        Leave out the target, the prediction and identifiers.
    sample_weight
        How much of the population each row stands for. It counts in every figure.
    hold
        A label a row, several columns of them, or names of columns of ``X``. No shift changes
        the share of any label: with the classes here, the class balance stays.
    groups
        Likewise. The result then has each group's figures.
    embeddings
        A vector a row, such as a text's or an image's. Regions are then also sought on their
        neighbour graph, by Euclidean distance.
    text
        A string a row, whose words describe those regions. Without embeddings, TF-IDF is used.
    max_regions
        The most regions to report.
    n_neighbors
        For the graph along which the geometric curve moves weight.
    loss_name
        What the report calls the losses.
    random_state
        Seeds the folds and the searches.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = {"age": rng.integers(18, 80, 5000), "town": rng.choice(["Ayr", "Ely"], 5000)}
    >>> losses = rng.random(5000) + ((X["age"] > 60) & (X["town"] == "Ely"))
    >>> result = stress_test(losses, X)
    >>> sorted(result.regions[0].description.split(" and "))
    ['age > 60', "town == 'Ely'"]
    >>> round(result.mean_loss, 1), round(result.risk(), 1)
    (0.7, 1.0)
    """
    given = {"sample_weight": sample_weight, "hold": hold, "groups": groups}
    given |= {"embeddings": embeddings, "text": text}
    require_aligned(losses=losses, X=X, **given)
    rows = Rows.of(losses, X, **given)
    return analyse(rows, "loss", loss_name, max_regions, n_neighbors, random_state)


def analyse(
    given: Rows,
    kind: Kind = "loss",
    loss_name: str = "loss",
    max_regions: int = 3,
    n_neighbors: int = 10,
    random_state: Any = 0,
) -> StressTest:
    require_count(max_regions, "max_regions", 0)
    require_count(n_neighbors, "n_neighbors", 1)
    counted = np.flatnonzero(given.base)
    rows, copies = given.take(counted).merged()
    study = Study(rows, n_neighbors, np.random.default_rng(random_state))
    is_signed = kind != "loss" or rows.losses.min() < 0 < rows.losses.max()
    found = {sign: study.regions(sign, is_signed, max_regions) for sign in _signs(kind)}
    shifts, headline = _worst_direction(study, found)
    changes = main_changes(study, headline.weights)
    curves, bands = {"features": headline.curve}, {"features": headline.band}
    if study.space or study.columns:
        moving = dict.fromkeys(change.column for change in changes if change.column)
        curves["geometric"], bands["geometric"] = geometric_curve(shifts, moving)
    if rows.groups:
        curves["groups"], bands["groups"], _ = shifts.worst(study.expected_by_group, [])
    regions = [
        _region(part, study, headline.weights, given, counted, copies)
        for parts in found.values()
        for part in parts
    ]
    regions.sort(key=lambda region: -_badness(region.mean_loss, kind))
    return StressTest(
        regions=regions[:max_regions],
        curves=curves | shifts.ceilings(),
        weights=copies.divided(headline.weights),
        rows=counted,
        losses=given.losses,
        frame=_frame(given.table, study),
        loss_name=loss_name,
        base=given.base[counted],
        bands=bands,
        changes=changes,
        groups=_group_table(study, given, kind),
        kind=kind,
        is_rate=study.intervals.is_rate,
        outcomes=None if given.texts is None else pd.DataFrame({"text": given.texts}),
        notes=() if given.strata is None else ("Every held label keeps its share of the rows.",),
    )


def _signs(kind: Kind) -> tuple[int, ...]:
    return (1, -1) if kind == "bias" else (1,)


def _badness(mean: Any, kind: Kind) -> Any:
    return abs(mean) if kind == "bias" else mean


def _worst_direction(study: Study, found: dict[int, list[Found]]) -> tuple[Shifts, Outlook]:
    tried = []
    for sign, parts in found.items():
        shifts = Shifts(study, sign)
        tried.append((shifts, shifts.worst(study.expected, [part.targets for part in parts])))

    def harm(pair: tuple[Shifts, Outlook]) -> float:
        curve = pair[1].curve
        return float(pair[0].sign * curve.risk[curve.ess == REPORTED_ESS][0])

    return max(tried, key=harm)


def _region(
    part: Found, study: Study, weights: Floats, given: Rows, counted: Indices, copies: Partition
) -> Region:
    part = described(part, counted[copies.members])
    mask = np.zeros(given.losses.size, bool)
    mask[counted] = part.mask[copies.codes]
    if (others := np.flatnonzero(given.base == 0)).size:
        rest = given.take(others)
        points = rest.texts if rest.embeddings is None else rest.embeddings
        mask[others] = part.selector.select(rest.table if part.columns else points)
    mean, low, high = study.intervals.mean(study.base * part.judges)
    return Region(
        description=part.description,
        mask=mask,
        share=float(np.average(part.mask, weights=study.base)),
        mean_loss=mean,
        interval=(low, high),
        columns=part.columns,
        shifted_share=float(weights @ part.mask),
        label=part.label,
        typical_rows=part.typical_rows,
        words=part.words,
        selector=part.selector,
    )


def _frame(table: Any, study: Study) -> pd.DataFrame:
    """The whole table or, of a sparse one, the columns that were searched."""
    if table is None or isinstance(table, pd.DataFrame):
        return pd.DataFrame() if table is None else table
    return dense_columns(table, [int(name[1:]) for name in study.frame])


def _group_table(study: Study, given: Rows, kind: Kind) -> pd.DataFrame | None:
    if study.rows.groups is None or given.groups is None:
        return None
    codes, labels = study.rows.groups
    mean, low, high = study.intervals.means(study.base, codes, len(labels))
    table = pd.DataFrame(
        {
            "group": pd.Series(labels, dtype=object),
            "count": np.bincount(given.groups.codes[given.base > 0], minlength=len(labels)),
            "share": np.bincount(codes, study.base, len(labels)),
            "mean_loss": mean,
            "low": low,
            "high": high,
        }
    )
    return table.iloc[np.argsort(-_badness(mean, kind), kind="stable")].reset_index(drop=True)
