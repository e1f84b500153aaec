"""The stress test's pictures, in our own style whatever the user's is."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from gwsolve.stress.findings import REPORTED_ESS, Findings
from gwsolve.stress.report.wording import Wording

_ACCENT, _GREY = "#c2410c", "#8a8f98"
_STYLE: list[Any] = [
    "default",
    {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "font.size": 11,
        "text.parse_math": False,
        # Text stays text, so the browser's fonts show any script that Matplotlib's lack.
        "svg.fonttype": "none",
        "svg.hashsalt": "gwsolve",
    },
]
_STRONGEST = 0.2


@contextmanager
def _own_style() -> Iterator[None]:
    with style.context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")
        yield


def curve_svg(findings: Findings) -> str:
    text = io.StringIO()
    with _own_style():
        picture = Figure(figsize=(5.2, 3.5), layout="constrained")
        _draw_curve(findings, picture.subplots())
        metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        picture.savefig(text, format="svg", metadata=metadata)
    return text.getvalue()[text.getvalue().index("<svg") :]


def summary_figure(findings: Findings) -> Figure:
    import matplotlib.pyplot as plt

    with _own_style():
        both, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
        _draw_curve(findings, left)
        _draw_changes(findings, right)
        # Ticks are made when they are first asked for, which must be in this style.
        both.draw_without_rendering()
    return both


def _draw_curve(findings: Findings, axes: Any) -> None:
    words, ess = Wording(findings), np.linspace(1, _STRONGEST, 81)
    lost, risk = 1 - ess, findings.risk()
    low, high = np.array([findings.interval(ess=each) for each in ess]).T
    axes.fill_between(lost, low, high, color=_ACCENT, alpha=0.13, lw=0)
    axes.plot(lost, [findings.risk(ess=each) for each in ess], color=_ACCENT, lw=2)
    axes.axhline(findings.mean_loss, color=_GREY, lw=1, ls="--")
    beside = {"textcoords": "offset points", "ha": "right"}
    today = f"today: {words.value(findings.mean_loss)}"
    axes.annotate(today, (lost[-1], findings.mean_loss), (0, 4), color="#5b6270", **beside)
    if risk != findings.mean_loss:
        axes.plot(1 - REPORTED_ESS, risk, "o", color=_ACCENT)
        place, above = (1 - REPORTED_ESS, risk), 8 if risk > findings.mean_loss else -18
        axes.annotate(words.value(risk), place, (-6, above), color=_ACCENT, weight="bold", **beside)
    axes.set(xlim=(0, lost[-1]), xlabel="a change as large as losing this share of the rows")
    axes.set_ylabel(textwrap.fill(words.quantity, 32, max_lines=2, placeholder="…"))
    if findings.kind == "loss" and findings.mean_loss > 0:
        axes.set_ylim(bottom=0)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.locator_params(nbins=5)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: words.value(value)))


def _draw_changes(findings: Findings, axes: Any) -> None:
    places = np.arange(len(findings.changes))
    for offset, name, colour in ((-0.2, "before", _GREY), (0.2, "after", _ACCENT)):
        shares = [getattr(change, name) for change in findings.changes]
        axes.barh(places + offset, shares, 0.4, color=colour, label=f"{name} the change")
    axes.set_yticks(places, [textwrap.fill(change.label, 28) for change in findings.changes])
    axes.set(xlabel=f"share of the {findings.counted}", ylim=(max(places.size, 1) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    if places.size:
        axes.legend(frameon=False)
