"""The stress test's two pictures."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.ticker import FuncFormatter, PercentFormatter

from gwsolve.arguments.arrays import Floats
from gwsolve.stress.columns import LabelColumn, binned
from gwsolve.stress.result import StressTest, figure

_CURVES = {
    "kl": ("any rows (KL)", "#8a8f98", "-"),
    "cvar": ("the worst rows (CVaR)", "#8a8f98", ":"),
    "geometric": ("between similar rows", "#c2410c", "-"),
    "shuffled": ("the same, losses shuffled", "#c2410c", "--"),
}
_POINTS, _LEVELS = 6000, 12


def draw_curves(result: StressTest, axes: Any) -> None:
    for name, (label, colour, style) in _CURVES.items():
        axes.plot(
            result.curves[name].ess, result.curves[name].risk, style, color=colour, label=label
        )
    shared = np.linspace(
        max(result.curves[name].ess.min() for name in ("geometric", "shuffled")), 1, 80
    )
    high, low = ([result.risk(name, ess) for ess in shared] for name in ("geometric", "shuffled"))
    axes.fill_between(
        shared, low, high, np.greater_equal(high, low), color="#c2410c", alpha=0.12, lw=0
    )
    axes.set(xlim=(1, 0.2), xlabel="effective sample size left by the shift")
    axes.set_ylabel(f"worst mean {result.loss_name}", parse_math=False)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: figure(value)))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(title="weight moves", frameon=False, fontsize=9, alignment="left")


def draw_map(result: StressTest, axes: Any) -> None:
    rng = np.random.default_rng(0)
    shown = rng.permutation(result.rows.size)[:_POINTS]
    frame, weight = result.frame.iloc[result.rows[shown]], result.weights[shown] * result.rows.size
    names = _map_columns(result, frame)
    x = _positions(frame[names[0]], axes.xaxis, rng)
    if len(names) > 1:
        y = _positions(frame[names[1]], axes.yaxis, rng)
    else:
        y = _positions(
            pd.Series(result.losses[result.rows[shown]], name=result.loss_name), axes.yaxis, rng
        )
    scale = LogNorm(1 / 4, 4, clip=True)
    dots = axes.scatter(
        x,
        y,
        9,
        weight.clip(1e-3),
        cmap="coolwarm",
        norm=scale,
        lw=0,
        rasterized=True,
    )
    bar = axes.figure.colorbar(dots, label="weight in the worst case", ticks=[1 / 4, 1, 4])
    bar.set_ticklabels(["¼×", "1×", "4×"])
    bar.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)


def _map_columns(result: StressTest, frame: pd.DataFrame) -> list[str]:
    """The two columns that matter most; failing that, those with most to show."""
    named = [name for region in result.regions for name in region.columns]
    varied = sorted(frame, key=lambda name: -frame[name].astype(str).nunique())
    # A column in which most rows share one number would show as a single stripe.
    return sorted(dict.fromkeys([*named, *varied]), key=lambda name: _is_mostly_tied(frame[name]))[
        :2
    ]


def _is_mostly_tied(series: pd.Series) -> bool:
    column = binned(series)
    return bool(column.n_bins > 2 * _LEVELS and np.bincount(column.codes).max() > 0.7 * len(series))


def _positions(series: pd.Series, axis: Any, rng: np.random.Generator) -> Floats:
    """Where each row goes on an axis, which this labels. Tied values are jittered apart."""
    column = binned(series)
    axis.set_label_text(column.name, parse_math=False)
    jitter = rng.uniform(-0.35, 0.35, len(series))
    if isinstance(column, LabelColumn):
        labels = ["missing" if pd.isna(level) else str(level) for level in column.levels[:_LEVELS]]
        labels = [label[:17] + "…" * (len(label) > 17) for label in labels] + ["other"] * (
            len(column.levels) > _LEVELS
        )
        slant = {"rotation": 35, "ha": "right"} if axis.axis_name == "x" and len(labels) > 3 else {}
        axis.set_ticks(range(len(labels)), labels, parse_math=False, fontsize=8, **slant)
        return np.minimum(column.codes, _LEVELS) + jitter
    if column.is_date:
        axis.set_major_formatter(FuncFormatter(lambda value, _: column.show(value)[1:11]))
        axis.get_major_locator().set_params(nbins=4)
    present = column.values[~np.isnan(column.values)]
    distinct = np.unique(present)
    if distinct.size > 100:
        # A few extreme values must not squeeze the rest into a corner.
        return np.clip(column.values, *np.quantile(present, [0.002, 0.998]))
    return column.values + jitter * (np.median(np.diff(distinct)) if distinct.size > 1 else 1.0)
