"""What the steps of one stress test share, each part worked out once."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gwsolve.arguments.arrays import Floats
from gwsolve.expected import CodedTable, Folds, NeighbourMeans, capped, expected_losses
from gwsolve.expected.coding import MOST_COLUMNS, most_related
from gwsolve.graph.averaging import Smoother
from gwsolve.graph.graph import Graph
from gwsolve.runtime.caching import cached_property
from gwsolve.stress.checked_rows import Rows
from gwsolve.stress.intervals import Intervals
from gwsolve.stress.regions.columns import Column, binned
from gwsolve.stress.regions.conditions import dense_columns, listed
from gwsolve.stress.regions.evidence import Evidence
from gwsolve.stress.regions.hierarchy import by_shared_neighbours, clusters
from gwsolve.stress.regions.on_graphs import Scan, graph_regions
from gwsolve.stress.regions.on_tables import held_out_rows, table_regions
from gwsolve.stress.regions.region import Found
from gwsolve.stress.regions.space import Space
from gwsolve.stress.regions.texts import Vocabulary


@dataclass(eq=False)
class Study:
    """``rows`` all have a positive weight, and no two are copies."""

    rows: Rows
    n_neighbors: int
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.losses, self.base = self.rows.losses, self.rows.base
        self.folds = Folds.deal(self.losses.size, self.rng)
        self.is_held_out = held_out_rows(self.losses.size, self.rng)
        self.intervals = Intervals.of(self.losses)
        self.table = table = self.rows.table
        if isinstance(table, pd.DataFrame):
            # By name, so that the order of the columns changes no finding.
            self.table = table[sorted(table.columns, key=lambda name: (name.casefold(), name))]

    @cached_property
    def coded(self) -> CodedTable | None:
        return None if self.table is None else CodedTable.of(self.table)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The table or, of a wide one, the columns most related to the searched rows' losses."""
        if self.coded is None:
            return pd.DataFrame(index=range(self.losses.size))
        kept = np.sort(self.coded.columns)
        if kept.size > MOST_COLUMNS:
            tame, is_searched = capped(self.intervals.losses), ~self.is_held_out
            matrix = self.coded.matrix(tame, self.base, self.folds, is_searched)
            kept = np.sort(self.coded.columns[most_related(matrix, tame, self.base * is_searched)])
        is_sparse = sparse.issparse(self.table)
        return dense_columns(self.table, kept) if is_sparse else self.table.iloc[:, kept]

    @property
    def width(self) -> int:
        """How many columns `frame` was chosen from."""
        return 0 if self.coded is None else self.coded.columns.size

    @cached_property
    def columns(self) -> list[Column]:
        return [binned(column) for _, column in self.frame.items()]

    @cached_property
    def vocabulary(self) -> Vocabulary | None:
        return None if self.rows.texts is None else Vocabulary.of(self.rows.texts)

    @cached_property
    def space(self) -> Space | None:
        if self.rows.embeddings is not None:
            return Space(self.rows.embeddings)
        return Space(self.vocabulary.coordinates(), self.vocabulary) if self.vocabulary else None

    @cached_property
    def graph(self) -> Graph | None:
        # Counting shared neighbours needs more of them than moving weight does.
        return by_shared_neighbours(self.space.graph(2 * self.n_neighbors)) if self.space else None

    @cached_property
    def smoother(self) -> Smoother | None:
        return None if self.graph is None else Smoother(self.graph, self.base, 1)

    @cached_property
    def scan(self) -> Scan | None:
        if self.graph is None or self.smoother is None:
            return None
        return Scan(clusters(self.graph, self.rng), self.smoother)

    @cached_property
    def expected(self) -> Floats:
        """From the table and the graph, or from the groups where there is nothing else."""
        if self.coded is None and self.graph is None:
            return self.expected_by_group
        neighbours = self.smoother and NeighbourMeans(self.smoother, self.folds)
        return self._expected(table=self.coded, neighbours=neighbours)

    @cached_property
    def expected_by_group(self) -> Floats:
        return self._expected(groups=self.rows.groups and self.rows.groups.codes)

    def _expected(self, **sources: Any) -> Floats:
        return expected_losses(
            self.losses, self.base, self.folds, strata=self.rows.strata, **sources
        )

    def regions(self, sign: int, is_signed: bool, count: int) -> list[Found]:
        """Up to ``count`` confirmed regions where ``sign`` times the loss is high."""
        evidence = Evidence.of(sign * self.losses, self.base, is_signed)
        boxes = table_regions(evidence, self.columns, self.width, self.is_held_out, self.rng)
        found = list(islice(boxes, count))
        if count and self.space and self.scan:
            parts = graph_regions(evidence, self.scan, self.folds, self.space, count, self.rng)
            found += map(self._worded, parts)
        return found

    def _worded(self, part: Found) -> Found:
        if self.vocabulary is None:
            return part
        words = [word for word, *_ in self.vocabulary.telling(self.base * part.mask, self.base)]
        return part._replace(words=tuple(words))


def described(part: Found, positions: Any) -> Found:
    """A part of a graph in words. ``positions`` are those of the analysed rows in the input."""
    if part.columns:
        return part
    typical = tuple(int(positions[row]) for row in part.typical_rows)
    if part.words:
        description = f"the text is about {listed([repr(word) for word in part.words], 'or')}"
        label = f"the text is about {listed([f'“{word}”' for word in part.words], 'or')}"
    else:
        description = label = f"the row is like rows {listed([str(row) for row in typical])}"
    return part._replace(description=description, label=label, typical_rows=typical)
