"""The stress test as one HTML page. Jinja escapes every name and value."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from matplotlib.figure import Figure

from gwsolve.stress import plots
from gwsolve.stress.result import StressTest, figure

_HEAVIEST, _COLUMNS = 10, 20


def render(result: StressTest, title: str) -> str:
    environment = Environment(loader=PackageLoader("gwsolve.stress", ""), autoescape=True)
    environment.filters |= {"figure": figure, "percent": "{:.1%}".format, "count": "{:,}".format}
    heaviest = np.argsort(-result.weights, kind="stable")[:_HEAVIEST]
    named = [name for region in result.regions for name in region.columns]
    names = list(dict.fromkeys([*named, *result.frame]))[:_COLUMNS]
    rows = [
        (
            row,
            weight * result.rows.size,
            result.losses[row],
            [_cell(result.frame[name].iloc[row]) for name in names],
        )
        for row, weight in zip(result.rows[heaviest], result.weights[heaviest], strict=True)
    ]
    pictures = {"curves": _svg(plots.draw_curves, result), "map": _svg(plots.draw_map, result)}
    return environment.get_template("page.html").render(
        result=result, title=title, names=names, rows=rows, **pictures
    )


def _cell(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    return (
        f"{value:.7g}"
        if isinstance(value, float | np.floating)
        else str(value).removesuffix(" 00:00:00")
    )


def _svg(draw: Callable[[StressTest, Any], None], result: StressTest) -> Markup:
    picture, text = Figure(figsize=(5.4, 4), layout="constrained"), io.StringIO()
    # Text stays text, so the browser's fonts show any script that Matplotlib's lack.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": draw.__name__}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")
        draw(result, picture.subplots())
        picture.savefig(
            text,
            format="svg",
            dpi=150,
            metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]),
        )
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])
