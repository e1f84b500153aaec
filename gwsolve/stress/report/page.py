"""The findings as one HTML page, a template a section. Jinja escapes every name and value."""

from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from gwsolve.stress.findings import Findings
from gwsolve.stress.report.plots import curve_svg
from gwsolve.stress.report.wording import Wording, percent

#: In the order of the page. Each is a file in ``sections``, and shows nothing where it has nothing.
SECTIONS = ("headline", "regions", "shift", "groups", "rows", "method")
_HEAVIEST, _COLUMNS, _CHARACTERS = 10, 12, 200


def render(findings: Findings, title: str) -> str:
    loader = PackageLoader("gwsolve.stress.report", "sections")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"percent": percent, "count": "{:,}".format, "cell": _cell}
    return environment.get_template("page.html").render(
        sections=SECTIONS,
        found=findings,
        words=Wording(findings),
        title=title,
        curve=Markup(curve_svg(findings)),
        heaviest=_heaviest(findings),
    )


def _heaviest(findings: Findings) -> pd.DataFrame:
    """The rows that gain most weight, with their outcomes and the columns that matter first."""
    gains = findings.weights / findings.base
    order = np.argsort(-gains, kind="stable")[:_HEAVIEST]
    named = [name for region in findings.regions for name in region.columns]
    named += [change.column for change in findings.changes if change.column in findings.frame]
    features = findings.frame[list(dict.fromkeys([*named, *findings.frame]))[:_COLUMNS]]
    parts = [part for part in (findings.outcomes, features) if part is not None and part.shape[1]]
    rows = findings.rows[order]
    cells = [part.iloc[rows].astype(object) for part in parts]
    table = pd.concat([pd.DataFrame(index=rows), *cells], axis=1)
    return table.set_axis(pd.MultiIndex.from_arrays([rows, gains[order], findings.losses[rows]]))


def _cell(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    if isinstance(value, float | np.floating):
        value = float(value)
        return f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.5g}"
    text = str(value).removesuffix(" 00:00:00")
    return text[:_CHARACTERS] + "…" * (len(text) > _CHARACTERS)
