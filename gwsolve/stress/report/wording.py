"""The findings in sentences, for a reader who knows the data and no statistics."""

import math
from dataclasses import dataclass
from typing import Any

from gwsolve.stress.findings import Change, Findings
from gwsolve.stress.regions import Region

_SUMMARY_GROUPS = 5
_IF = "if the mix of rows changed"


def plain_number(value: float) -> str:
    """Three significant digits, or a whole number with separators."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def percent(share: float) -> str:
    """With a decimal only where the share is small."""
    return f"{share:.0%}" if share >= 0.1 or not share else f"{100 * share:.2g}%"


@dataclass(frozen=True)
class Wording:
    findings: Findings

    def value(self, loss: float) -> str:
        """A loss in its own units. Differences and biases show their sign."""
        if math.isnan(loss):
            return "–"
        is_plain = self.findings.kind == "loss"
        sign = "−" if loss < 0 else "" if is_plain or not loss else "+"
        return sign + self._size(abs(loss), is_plain)

    def level(self, loss: float) -> str:
        """One model's own loss, where the findings are of a difference."""
        return "−" * (loss < 0) + self._size(abs(loss), True)

    def _size(self, size: float, is_level: bool) -> str:
        if not self.findings.is_rate:
            return plain_number(size)
        digits = f"{100 * size:.1f}" if size >= 0.001 or not size else f"{100 * size:.1g}"
        return digits + ("%" if is_level else " points")

    def span(self, low: float, high: float) -> str:
        if math.isnan(low + high):
            return "unknown"
        return f"{self.value(low).removesuffix(' points')} to {self.value(high)}"

    @property
    def measure(self) -> str:
        name = self.findings.loss_name
        return name if name.endswith(("rate", "score", "AUC)", "bias")) else f"mean {name}"

    @property
    def quantity(self) -> str:
        """What the figures are of."""
        is_gap = self.findings.kind == "difference"
        return f"{self.measure}, new model less baseline" if is_gap else self.measure

    def _compared(self, value: float) -> str:
        is_bias = self.findings.kind == "bias"
        up, down = ("too high", "too low") if is_bias else ("higher", "lower")
        if not value:
            return "right" if is_bias else "no higher"
        return f"{self._size(abs(value), False)} {up if value > 0 else down}"

    @property
    def finding(self) -> str:
        found = self.findings
        mean, risk = found.mean_loss, found.risk()
        if found.verdict == "too few rows":
            return (
                f"These {found.rows.size:,} {found.counted} are too few to judge. {self._today}; "
                "whether it could get worse is unknown."
            )
        if risk == mean and found.regions:
            return self.region(found.regions[0])
        if risk == mean:
            return f"{self._today}. No part of the data is reliably worse than the rest."
        if found.kind == "loss":
            rise = f"from {self.value(mean)} to {self.value(risk)}"
            return f"The {self.measure} could rise {rise} {_IF}."
        return f"{self._today}, and could be {self._compared(risk)} {_IF}."

    @property
    def _today(self) -> str:
        mean = self.findings.mean_loss
        if self.findings.kind == "loss":
            return f"The {self.measure} is {self.value(mean)}"
        if self.findings.kind == "bias":
            return f"Predictions are {self._compared(mean)} on average"
        return f"The new model’s {self.measure} is {self._compared(mean)} than the baseline’s"

    @property
    def outlook(self) -> str:
        found = self.findings
        if found.verdict == "too few rows":
            return "This is no all-clear. Test again on more rows."
        if (span := self.span(*found.interval())) == "unknown":
            return "How far chance could move this figure is unknown."
        search = (
            "We looked for the most harmful change that is no larger than losing half of the rows, "
            "and tested it on rows that were not used to find it."
        )
        if found.risk() != found.mean_loss:
            return f"{search} Allowing for chance, it gives {span}."
        return f"{search} It did no harm beyond chance, which allows {span}."

    def region(self, region: Region) -> str:
        return (
            f"Where {region.label or region.description} ({percent(region.share)} of "
            f"{self.findings.counted}), the {self.quantity} is {self.value(region.mean_loss)}, "
            f"against {self.value(self.findings.mean_loss)} overall."
        )

    def change(self, change: Change) -> str:
        counted = self.findings.counted
        return (
            f"Rows where {change.label} go from {percent(change.before)} to {percent(change.after)}"
            f"{'' if counted == 'rows' else f' of the {counted}'}."
        )

    @staticmethod
    def group(label: Any) -> str:
        parts = label if isinstance(label, tuple) else (label,)
        return ", ".join("missing" if part is None else str(part) for part in parts)

    @property
    def summary(self) -> str:
        """For a terminal."""
        found, lines = self.findings, [self.finding, self.outlook]
        lines += [f"  {self.change(change)}" for change in found.changes[:2]]
        lines += [f"Where it fails ({self.quantity}):"] * bool(found.regions)
        for number, region in enumerate(found.regions, 1):
            lines.append(
                f"  {number}. {region.description}: {percent(region.share)} of {found.counted}, "
                f"{self.value(region.mean_loss)} ({self.span(*region.interval)})"
            )
            lines += [f"     {region.explanation}"] * bool(region.explanation)
        if found.groups is not None:
            lines.append("The worst groups:")
            lines += [
                f"  {self.group(row['group'])}: {row['count']:,} {found.counted}, "
                f"{self.value(row['mean_loss'])} ({self.span(row['low'], row['high'])})"
                for row in found.groups.head(_SUMMARY_GROUPS).to_dict("records")
            ]
        return "\n".join([*lines, *found.notes])
