"""Find boxes on some of a table's rows, and confirm and measure them on the others."""

from collections.abc import Iterator

import numpy as np

from gwsolve.stress.regions.boxes import BoxSearch, members
from gwsolve.stress.regions.columns import Column
from gwsolve.stress.regions.conditions import AllOf, listed
from gwsolve.stress.regions.evidence import Evidence
from gwsolve.stress.regions.region import Found

#: Finding a box takes more rows than confirming one, but no more than this many.
_HELD_OUT, _SEARCHED_ROWS = 0.35, 100_000


def held_out_rows(size: int, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(size) < max(_HELD_OUT * size, size - _SEARCHED_ROWS)


def table_regions(
    evidence: Evidence,
    columns: list[Column],
    width: int,
    is_held_out: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[Found]:
    """Each is sought among the rows that the earlier ones leave. Stops at the first that fails."""
    codes, remaining = [column.codes for column in columns], np.ones(is_held_out.size, bool)
    while columns and (known := evidence.subset(rows := remaining & ~is_held_out)).can_search:
        box = BoxSearch(columns, [each[rows] for each in codes], known, width).best(rng)
        mask, judges = members(box, codes), remaining & is_held_out
        # One that is mostly an earlier region again says nothing new.
        if not evidence.subset(judges).confirms(mask[judges]) or remaining[mask].mean() < 0.5:
            return
        conditions = tuple(columns[column].condition(allowed) for column, allowed in box.items())
        yield Found(
            mask=mask,
            judges=mask & is_held_out,
            targets=mask,
            selector=AllOf(conditions),
            description=" and ".join(condition.describe() for condition in conditions),
            label=listed([condition.in_words() for condition in conditions]),
            columns=tuple(condition.name for condition in conditions),
        )
        remaining &= ~mask
