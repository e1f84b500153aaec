"""Behaviour that only shows in a process of its own: imports, threads, forks, Ctrl-C."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SETUP = """
import hashlib, numpy as np, gwsolve as gw
rng = np.random.default_rng(0)
graph, losses = gw.knn_graph(rng.normal(size=(70_000, 2))), rng.normal(size=70_000)
def digest(_=None):
    rules = [gw.GeometricWasserstein(ess=0.8), gw.GeometricWasserstein(penalty=9, entropy=0.1),
             gw.GradientFlow(ess=0.8), gw.KL(), gw.CVaR(), gw.Huber()]
    results = [gw.reweight(losses, rule, graph=graph) for rule in rules]
    return hashlib.sha256(np.hstack([[*r.weights, r.risk] for r in results])).hexdigest()
"""


def python(code, cwd=None, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        cwd=cwd or Path(__file__).parent.parent,
        capture_output=True,
        text=True,
        timeout=280,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_import_and_a_solve_load_no_heavy_library():
    code = "import sys, gwsolve as gw; gw.reweight([0, 1], gw.KL()); print(*sys.modules)"
    heavy = {"cvxpy", "sklearn", "networkx", "pandas", "matplotlib", "torch", "hypothesis"}
    assert not heavy & set(python(code))


def test_the_answer_is_the_same_on_any_number_of_threads():
    code = SETUP + "print(digest())"
    threads = [dict.fromkeys(["NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS"], n) for n in "13"]
    assert python(code, **threads[0]) == python(code, **threads[1])


@pytest.mark.parametrize("layer", ["workqueue", "default"])
def test_threads_and_forks_share_one_graph(layer):
    code = """
import multiprocessing, numba
numba.njit(lambda x: x.sum(), parallel=True)(losses)
from concurrent.futures import ThreadPoolExecutor
print(*ThreadPoolExecutor(3).map(digest, range(3)))
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(*pool.map(digest, range(2)))
"""
    digests = python(SETUP + code, NUMBA_NUM_THREADS="2", NUMBA_THREADING_LAYER=layer)
    assert digests == digests[:1] * 5


def test_cells_give_one_graph_on_any_threads_and_after_a_fork():
    code = """
import hashlib, multiprocessing, numpy as np, gwsolve as gw
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info
def digest(_):
    rng = np.random.default_rng(0)
    points = rng.integers(4, size=(12_000, 8)) @ rng.normal(size=(8, 400))
    graph = gw.knn_graph(points, weights="gaussian").to_scipy()
    return hashlib.sha256(np.hstack([graph.indices, graph.data])).hexdigest()
before = threadpool_info()
print(*ThreadPoolExecutor(2).map(digest, range(2)))
assert all(library in threadpool_info() for library in before)
print(*multiprocessing.get_context("fork").Pool(1).map_async(digest, [0]).get(200))
"""
    threads = [dict.fromkeys(["NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS"], n) for n in "13"]
    digests = python(code, **threads[0]) + python(code, **threads[1])
    assert digests == digests[:1] * 6


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_data_loader_workers(start):
    pytest.importorskip("torch")
    code = f"""
import functools, torch
solve = functools.partial(gw.reweight, rule=gw.GeometricWasserstein(ess=0.8), graph=graph)
here = solve(losses).risk
options = dict(batch_size=None, num_workers=1, collate_fn=solve, multiprocessing_context={start!r})
print(*(result.risk == here for result in torch.utils.data.DataLoader([losses] * 2, **options)))
"""
    assert python(SETUP + code) == ["True"] * 2


def test_the_process_outlives_ctrl_c_in_a_tree_search_on_threads():
    code = """
import signal, time, numpy as np, gwsolve as gw
signal.signal(signal.SIGALRM, signal.default_int_handler)
points = np.random.default_rng(0).normal(size=(200_000, 12))
gw.knn_graph(points[:100])
for _ in range(3):
    signal.setitimer(signal.ITIMER_REAL, 0.6)
    try:
        gw.knn_graph(points, method="exact")
    except KeyboardInterrupt:
        print("stopped")
    time.sleep(0.2)
"""
    assert python(code, NUMBA_NUM_THREADS="2") == ["stopped"] * 3


def test_ctrl_c_stops_a_long_solve():
    code = """
import signal
signal.signal(signal.SIGALRM, signal.default_int_handler)
before = digest()
signal.setitimer(signal.ITIMER_REAL, 0.3)
try:
    gw.reweight(losses, gw.GradientFlow(time=1e4, step=1e-3), graph=graph)
except KeyboardInterrupt:
    print(digest() == before)
"""
    assert python(SETUP + code) == ["True"]
