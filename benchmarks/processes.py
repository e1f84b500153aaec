"""Start-up, threads, growth with size, and the command line, each in a process of its own."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import gwsolve as gw
from benchmarks.harness import Row, best, cloud, faster, number, peak_vectors
from gwsolve.stress.predictions.baseline import baseline_predictions

_TINY = """
import gwsolve as gw
gw.reweight([0, 1], gw.GeometricWasserstein(ess=0.8), graph=[[0, 1], [1, 0]])
"""
_COPY = "import sys, pandas; pandas.read_csv(sys.argv[1]).to_csv(sys.argv[2])"
_TIMED = """
import pickle, sys, gwsolve as gw
from benchmarks.harness import best
graph, losses = pickle.load(open(sys.argv[1], "rb"))
print(best(lambda: gw.reweight(losses, gw.GeometricWasserstein(radius=0.05), graph=graph)))
"""


def _python(*arguments: object, **environment: str) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    ).stdout


def rows(large: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        bare, cached = (
            best(partial(_python, "-c", code)) for code in ("import numba, scipy.sparse", _TINY)
        )
        first = best(lambda: _python("-c", _TINY, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)))
        for case, seconds in (("from cached kernels", cached), ("first ever", first)):
            figure = f"{number(seconds / bare)}× importing Numba and SciPy"
            yield Row(f"Import and solve, {case}", 2, seconds, figure)
        demo = partial(_python, "-m", "gwsolve", "demo")
        first = best(lambda: demo(NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)))
        yield Row(
            "gwsolve demo, first ever", 442, first, f"{number(first / best(demo))}× a later one"
        )
        saved = Path(folder, "problem")
        saved.write_bytes(pickle.dumps((cloud(large).graph, cloud(large).losses)))
        one, two = (float(_python("-c", _TIMED, saved, NUMBA_NUM_THREADS=count)) for count in "12")
        yield faster("Exact, two threads", large, two, one, "one thread")
        yield growth(large)
        for size in (100, 10_000, large):
            yield from _commands(size, Path(folder))


def growth(size: int) -> Row:
    rule = gw.GeometricWasserstein(radius=0.05)
    calls = [partial(cloud(n).solve, rule) for n in (size // 10, size)]
    (small, big), (few, many) = map(best, calls), (peak_vectors(call, size) for call in calls)
    figure = f"{number(big / small)}× the time, {number(many / few)}× the memory"
    figure += f" ({many * size * 8 / 1e9:.2g} GB)"
    return Row("Exact, against a tenth of the samples", size, big, figure)


def _commands(size: int, folder: Path) -> Iterator[Row]:
    rng = np.random.default_rng(6)
    frame = pd.DataFrame(rng.normal(size=(size, 3)).round(4), columns=[*"abc"])
    frame["kind"] = rng.choice([*"wxyz"], size)
    y = np.round(frame["a"] + rng.normal(size=size) * (1 + (frame["b"] > 1)), 4).to_numpy()
    frame.assign(y=y).to_csv(table := folder / "table.csv", index=False)
    command = partial(_python, "-m", "gwsolve")
    seconds = best(partial(command, "reweight", table, "--loss", "y", "-o", folder / "out.csv"))
    copying = best(partial(_python, "-c", _COPY, table, folder / "copy.csv"))
    yield Row(
        "gwsolve reweight",
        size,
        seconds,
        f"{number(seconds / copying)}× copying the file by pandas",
    )
    seconds = best(partial(command, "stress", table, "--target", "y", "-o", folder / "out.html"))
    baseline = best(partial(baseline_predictions, frame, y, False))
    yield Row(
        "gwsolve stress",
        size,
        seconds,
        f"{number(seconds / baseline)}× its baseline's cross-validation",
    )
