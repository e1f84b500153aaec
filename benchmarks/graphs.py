"""Neighbour graphs, against scikit-learn's and faiss's on all cores."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import euclidean_distances
from sklearn.neighbors import kneighbors_graph

import gwsolve as gw
from benchmarks.harness import Row, best, faster, once

_NEIGHBOURS, _RECALL, _SAMPLE_ROWS = 10, 0.97, 1000
#: From this many rows a peer takes seconds, and is timed once.
_SLOW_ROWS = 20_000


def rows(large: int) -> Iterator[Row]:
    rng = np.random.default_rng(5)
    for shape in [(100, 3), (10_000, 50), (10_000, 784), (large, 3), (large // 20, 10)]:
        yield _against_scikit_learn(f"Gaussian, {shape[1]} columns", rng.normal(size=shape))
    yield _against_scikit_learn("Gaussian, 100 columns", rng.normal(size=(large // 20, 100)))
    yield _against_scikit_learn("TF-IDF, sparse", _texts(rng, large // 50))
    yield _against_faiss("one-hot table", _one_hot(rng, large // 10))
    for size, columns in [(large * 8 // 100, 384), (large * 3 // 10, 64), (large, 64)]:
        yield _against_faiss(f"embeddings, {columns} columns", _embeddings(rng, size, columns))


def _embeddings(rng: np.random.Generator, size: int, columns: int) -> np.ndarray:
    """Like sentences' embeddings: mixtures of two of a topic's 150 sentences, plus noise."""
    spectrum = np.arange(1, columns + 1) ** -0.5
    topics = rng.normal(size=(150, 1, columns)) * spectrum
    sentences = topics + rng.normal(size=(150, 150, 16)) @ (
        rng.normal(size=(150, 16, columns)) * spectrum / 4
    )
    sentences = (sentences / np.linalg.norm(sentences, axis=2, keepdims=True)).astype(np.float32)
    (topic, first, second), share = rng.integers(150, size=(3, size)), rng.random((size, 1), "f")
    noise = 0.01 * rng.standard_normal((size, columns), np.float32)
    return share * sentences[topic, first] + (1 - share) * sentences[topic, second] + noise


def _zipf(rng: np.random.Generator, levels: int, size: int) -> np.ndarray:
    odds = 1 / np.arange(1, levels + 1)
    return rng.choice(levels, size, p=odds / odds.sum())


def _one_hot(rng: np.random.Generator, size: int) -> np.ndarray:
    levels = [2, 3, 5, 7, 8, 10, 12, 16, 20, 30]
    return np.hstack([np.eye(count, dtype=np.float32)[_zipf(rng, count, size)] for count in levels])


def _texts(rng: np.random.Generator, size: int) -> Any:
    places = np.repeat(np.arange(size), 30), _zipf(rng, 50_000, 30 * size)
    return TfidfTransformer().fit_transform(sparse.csr_array((np.ones(30 * size), places)))


class _Sample:
    """Some rows, and which rows are as near to each as its last neighbour."""

    def __init__(self, points: Any, count: int = _SAMPLE_ROWS) -> None:
        size, points = points.shape[0], points.astype(np.float64)
        self.rows = np.random.default_rng(0).permutation(size)[:count]
        self.near = []
        for block in np.array_split(self.rows, 20):
            squares = euclidean_distances(points[block], points, squared=True)
            for row, line in zip(block, squares, strict=True):
                line[row] = np.inf
                reach = np.partition(line, _NEIGHBOURS - 1)[_NEIGHBOURS - 1]
                self.near.append(np.flatnonzero(line <= reach * (1 + 1e-6)))

    def recall(self, found: Any) -> float:
        hits = [np.isin(*pair).sum() for pair in zip(found, self.near, strict=True)]
        return float(np.minimum(hits, _NEIGHBOURS).mean() / _NEIGHBOURS)


def _ours(case: str, points: Any, sample: _Sample) -> tuple[str, int, float]:
    graphs = {}
    seconds = best(lambda: graphs.update(last=gw.knn_graph(points, _NEIGHBOURS)))
    recall = sample.recall(graphs["last"].to_scipy()[sample.rows].tolil().rows)
    return f"{case}, recall {recall:.3f}", points.shape[0], seconds


def _against_scikit_learn(case: str, points: Any) -> Row:
    timer = best if points.shape[0] < _SLOW_ROWS else once
    theirs = timer(lambda: kneighbors_graph(points, _NEIGHBOURS, n_jobs=-1))
    return faster(*_ours(case, points, _Sample(points, _SAMPLE_ROWS // 4)), theirs, "scikit-learn")


def _against_faiss(case: str, points: np.ndarray) -> Row:
    """The quicker index, built and queried at the least effort that gives the sample its recall."""
    sample = _Sample(points)
    cells = _ivf_seconds(points, sample)
    layers = _hnsw_seconds(points, sample, limit=cells)
    peer = "faiss's IVF" if cells <= layers else "faiss's HNSW"
    return faster(*_ours(case, points, sample), min(cells, layers), peer)


def _ivf_seconds(points: np.ndarray, sample: _Sample) -> float:
    import faiss

    index = faiss.index_factory(points.shape[1], f"IVF{int(2 * len(points) ** 0.5)},Flat")
    # Its default training takes longer than the better cells save.
    index.cp.niter, index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 4, 1, 32
    building = once(lambda: index.train(points)) + once(lambda: index.add(points))
    return building + _query_seconds(index, partial(setattr, index, "nprobe"), 1, points, sample)


def _hnsw_seconds(points: np.ndarray, sample: _Sample, limit: float) -> float:
    """Infinite once the building alone has taken ``limit`` seconds."""
    import faiss

    index, began = faiss.IndexHNSWFlat(points.shape[1], 16), time.perf_counter()
    for part in np.array_split(points, 10):
        index.add(part)
        if (building := time.perf_counter() - began) > limit:
            return np.inf
    set_effort = partial(setattr, index.hnsw, "efSearch")
    return building + _query_seconds(index, set_effort, _NEIGHBOURS + 1, points, sample)


def _query_seconds(
    index: Any, set_effort: Callable[[int], None], effort: int, points: np.ndarray, sample: _Sample
) -> float:
    """The search for the effort is not timed."""
    while effort < len(points):
        set_effort(effort)
        if sample.recall(index.search(points[sample.rows], _NEIGHBOURS + 1)[1]) >= _RECALL:
            return once(lambda: index.search(points, _NEIGHBOURS + 1))
        effort += 1 + effort // 8
    return np.inf
