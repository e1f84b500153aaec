"""A target's classes, and the many ways in which people spell them."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from gwsolve.arguments.arrays import Indices
from gwsolve.arguments.groups import as_groups

#: Words that stand for 1 and 0, where a label has no match as it is written.
_TRUTHS = dict.fromkeys(["true", "yes", "t", "y"], "1") | dict.fromkeys(
    ["false", "no", "f", "n"], "0"
)


def spelling(label: Any) -> str:
    """The same for 1, 1.0 and ``"1"``, and for ``"Cat"`` and ``"cat "``."""
    text = str(label).strip().casefold()
    return re.sub(r"^([+-]?\d+)\.0*$", r"\1", text)


def _meaning(label: Any) -> str:
    return _TRUTHS.get(spelling(label), spelling(label))


@dataclass(frozen=True, eq=False)
class Classes:
    """Row ``i`` is of class ``labels[codes[i]]``. The labels are sorted."""

    codes: Indices
    labels: list[Any]

    @classmethod
    def of(cls, y: Any, name: str = "y") -> "Classes":
        codes, labels = as_groups(y, name, len(y))
        if labels[-1] is None:
            position = int(np.argmax(codes == len(labels) - 1))
            raise ValueError(f"{name}[{position}] is missing; fill it in or drop the row")
        if all(re.fullmatch(r"[+-]?\d+", spelling(label)) for label in labels):
            # Digits that were read as text: "10" belongs after "9".
            order = np.argsort([int(spelling(label)) for label in labels], kind="stable")
            codes, labels = np.argsort(order)[codes], [labels[code] for code in order]
        return cls(codes, labels)

    def find(self, labels: list[Any]) -> Indices:
        """The class of each label, or −1: as it is, else by its spelling, else by its meaning."""
        found = np.full(len(labels), -1)
        for key in (_meaning, spelling, str):
            known = {key(label): code for code, label in enumerate(self.labels)}
            found = np.array([known.get(key(x), old) for x, old in zip(labels, found, strict=True)])
        return found

    def named_by(self, columns: list[Any]) -> Indices:
        """The class of each column with a name such as ``cat``, ``p_cat`` or ``P(cat)``, or −1."""
        found = []
        for column in map(str, columns):
            bare = column.rstrip(")] ")
            starts = [0, *(match.end() for match in re.finditer(r"[\W_]|(?<=[a-z])(?=\d)", bare))]
            endings = [
                column,
                *(bare[start:] for start in starts),
                re.sub(r"[\W_][^\W_]*$", "", bare),
            ]
            found.append(next((code for code in self.find(endings) if code >= 0), -1))
        return np.array(found)

    def positive(self, given: Any) -> int:
        """The class that was given; else 1, true or yes; else the rarer one."""
        if given is None:
            truth = [_meaning(label) for label in self.labels]
            is_flag = "1" in truth and set(truth) <= {"1", "0", "-1"}
            counts = np.bincount(self.codes)[::-1]
            return truth.index("1") if is_flag else len(counts) - 1 - int(np.argmin(counts))
        if (code := int(self.find([given])[0])) < 0:
            raise ValueError(f"positive is {given!r}, but the classes are {self.shown}")
        return code

    @property
    def shown(self) -> str:
        return ", ".join(map(repr, self.labels[:10])) + ", …" * (len(self.labels) > 10)
