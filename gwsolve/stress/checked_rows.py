"""The stress test's checked arguments, and the rows of them that it analyses."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gwsolve.arguments.arrays import Floats, Indices, as_distribution, as_vector
from gwsolve.arguments.groups import Groups, as_groups
from gwsolve.arguments.partitions import Partition
from gwsolve.graph.neighbours.duplicates import row_hashes
from gwsolve.stress.regions.space import as_points
from gwsolve.stress.regions.texts import as_texts
from gwsolve.tables.features import as_frame

#: TF-IDF rows are compared pair by pair, which takes minutes beyond this many.
MAX_TEXTS = 100_000
#: Rows with equal features are copies of one observation, not repeats of it, if they hold less
#: than this share of the losses' usual variance, and the table has this share of distinct rows.
_COPIES_VARIANCE, _COPIES_DISTINCT = 0.05, 0.1


@dataclass(frozen=True, eq=False)
class Rows:
    """``base`` sums to 1. ``table`` is a frame with its columns in any order, or sparse."""

    losses: Floats
    base: Floats
    table: Any
    embeddings: Any
    texts: list[str] | None
    strata: Indices | None
    groups: Groups | None

    @classmethod
    def of(
        cls,
        losses: Any,
        X: Any,
        sample_weight: Any,
        hold: Any,
        groups: Any,
        embeddings: Any,
        text: Any,
    ) -> "Rows":
        losses = as_vector(losses, "losses").copy()
        size, table = losses.size, as_table(X)
        if X is None and embeddings is None and text is None and groups is None:
            raise ValueError(
                "nothing says which rows are alike; give X, embeddings, text or groups"
            )
        embeddings = None if embeddings is None else as_points(embeddings, "embeddings")
        texts = None if text is None else as_texts(text)
        for name, given in (("X", table), ("embeddings", embeddings), ("text", texts)):
            if given is not None and (count := _length(given)) != size:
                raise ValueError(
                    f"{name} must have a row for each of the {size} losses, but has {count}"
                )
        if texts and embeddings is None and size > MAX_TEXTS:
            raise ValueError(
                f"text alone takes at most {MAX_TEXTS:,} rows, but there are {size:,}; "
                "pass embeddings too, or a random sample"
            )
        strata = _labels(hold, "hold", table, size)
        return cls(
            losses=losses,
            base=as_distribution(sample_weight, "sample_weight", size),
            table=table,
            embeddings=embeddings,
            texts=texts,
            strata=None if strata is None else strata.codes,
            groups=_labels(groups, "groups", table, size),
        )

    def take(self, rows: Indices) -> "Rows":
        """At rising positions. The weights are as they were, and groups keep their labels."""
        if rows.size == self.losses.size:
            return self
        table = self.table.iloc if isinstance(self.table, pd.DataFrame) else self.table
        return Rows(
            losses=self.losses[rows],
            base=self.base[rows],
            table=None if table is None else table[rows],
            embeddings=None if self.embeddings is None else self.embeddings[rows],
            texts=None if self.texts is None else [self.texts[row] for row in rows],
            strata=None if self.strata is None else self.strata[rows],
            groups=self.groups and self.groups._replace(codes=self.groups.codes[rows]),
        )

    def merged(self) -> tuple["Rows", Partition]:
        """With copies as one heavier row, since a copy in another fold gives a row's loss away."""
        keys = self._feature_keys()
        cells = Partition.of(pd.factorize(keys)[0], self.base)
        values = self.losses / (np.abs(self.losses).max() or 1.0)
        repeats = values.size - cells.count
        within = np.sum((values - cells.means(values)[cells.codes]) ** 2) / max(repeats, 1)
        is_varied = cells.count >= _COPIES_DISTINCT * values.size
        if not (repeats and is_varied and within < _COPIES_VARIANCE * values.var()):
            return self, Partition.of(np.arange(values.size), self.base)
        codes = pd.factorize(_mixed(keys, self.losses))[0]
        copies = Partition.of(codes, self.base)
        first = np.unique(codes, return_index=True)[1]
        return replace(self.take(first), base=copies.masses), replace(copies, members=first)

    def _feature_keys(self) -> np.ndarray:
        keys = np.zeros(self.losses.size, np.uint64)
        for part in (self.table, self.embeddings, self.texts, self.strata):
            keys = keys if part is None else _mixed(keys, part)
        return _mixed(keys, self.groups.codes) if self.groups else keys


def as_table(X: Any) -> Any:
    """A frame with text names, or a checked sparse matrix, which stays sparse."""
    if X is None:
        return None
    table = as_points(X, "X") if sparse.issparse(X) else as_frame(X)
    if not table.shape[1]:
        raise ValueError("X has no columns; give at least one, or leave X out")
    return table


def _length(given: Any) -> int:
    return len(given) if isinstance(given, list) else int(given.shape[0])


def _labels(given: Any, name: str, table: Any, size: int) -> Groups | None:
    """From a label a row, or the names of columns of the table."""
    if given is None:
        return None
    names = [given] if isinstance(given, str) else given
    is_text = isinstance(names, list | tuple) and all(isinstance(item, str) for item in names)
    known = table.columns if isinstance(table, pd.DataFrame) else []
    if is_text and (len(names) != size or all(item in known for item in names)):
        if unknown := [item for item in names if item not in known]:
            raise ValueError(
                f"{name} must be a label for each of the {size} rows, or name columns of X, "
                f"but X has no column {unknown[0]!r}"
            )
        given = table[list(names)]
    return as_groups(given, name, size)


def _mixed(keys: np.ndarray, part: Any) -> np.ndarray:
    """Row hashes that also tell ``part``'s rows apart."""
    if isinstance(part, pd.DataFrame):
        hashes = pd.util.hash_pandas_object(part, index=False).to_numpy()
    elif getattr(part, "ndim", 1) == 2:
        hashes = row_hashes(part)
    else:
        hashes = pd.util.hash_array(np.asarray(part, object if isinstance(part, list) else None))
    return np.asarray(keys * np.uint64(1_000_003) + hashes)
