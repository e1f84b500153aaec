"""The estimators and the PyTorch loss."""

import importlib.util
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression

import gwsolve as gw
from benchmarks.harness import Row, best, cloud, faster, number


def rows(large: int) -> Iterator[Row]:
    rng = np.random.default_rng(3)
    X = rng.normal(size=(10_000, 10))
    y = X @ rng.normal(size=10) + rng.normal(size=len(X)) * np.exp(X[:, 0] / 3)
    for rule, name in ((gw.KL(radius=0.1), "KLDRO"), (gw.ChiSquare(radius=0.1), "Chi2DRO")):
        ours = best(partial(gw.DRORegressor(rule=rule).fit, X, y))
        theirs, peer = _peer_time(name, rule, X, y)
        yield faster(f"DRORegressor, {rule!r}", len(X), ours, theirs, peer)
    for size in (100, 10_000, large):
        X = rng.normal(size=(size, 3))
        y = X[:, 0] + X[:, 1] ** 2 / 3 + rng.normal(size=size)
        ours, plain = (best(partial(m.fit, X, y)) for m in (gw.DRORegressor(), LinearRegression()))
        yield Row("DRORegressor, default", size, ours, f"{number(ours / plain)} ordinary fits")
        grouped = best(partial(gw.DRORegressor().fit, X, y, groups=np.digitize(X[:, 1], [-1, 1])))
        yield Row("DRORegressor, groups", size, grouped, f"{number(grouped / plain)} ordinary fits")
    yield from _torch_rows(large)


def _peer_time(name: str, rule: gw.Rule, X: np.ndarray, y: np.ndarray) -> tuple[float, str]:
    import cvxpy as cp

    # The package's own __init__ imports its neural and tree models, and all that they need.
    sys.modules.setdefault("dro", importlib.util.module_from_spec(importlib.util.find_spec("dro")))
    model = getattr(importlib.import_module("dro.linear_model"), name)
    model = model(input_dim=X.shape[1], model_type="ols", solver="CLARABEL")
    model.update({"eps": 0.1})
    try:
        with warnings.catch_warnings(action="ignore"):
            return best(partial(model.fit, X, y)), "dro 0.4.3"
    except Exception as error:  # It wraps every solver failure in classes of its own.
        print(f"dro failed: {error}", file=sys.stderr)
    losses = cp.square(X @ cp.Variable(X.shape[1]) + cp.Variable() - y)
    program = cp.Problem(cp.Minimize(gw.worst_case_expression(losses, rule)))
    return best(partial(program.solve, cp.SCS, time_limit_secs=20)), "cvxpy, cut off at 20 s"


def _torch_rows(large: int) -> Iterator[Row]:
    import sqwash
    import torch

    def step(reduce: Any, *arguments: Any) -> None:
        reduce(*arguments).backward()

    def drifting_step(reduce: Any, losses: Any, noise: Any) -> None:
        """Each solve starts from the last, so the losses must move."""
        step(reduce, losses + noise.neg_())

    batch = torch.rand(256, generator=torch.Generator().manual_seed(0), requires_grad=True)
    peers = {
        gw.CVaR(0.3): sqwash.SuperquantileReducer(0.3),
        gw.KL(penalty=0.5): sqwash.SuperquantileSmoothReducer(0.3, 0.5),
        gw.KL(radius=0.1): sqwash.SuperquantileSmoothReducer(0.3, 0.5),
    }
    for rule, peer in peers.items():
        ours, theirs = (best(partial(step, f, batch)) for f in (gw.torch.DROLoss(rule), peer))
        yield faster(f"DROLoss, {rule!r}", 256, ours, theirs, "sqwash")
    rows, labels = torch.arange(256), np.arange(100_000) % 8
    for case, options in {
        "indices": {"base_weights": 1 + labels},
        "groups": {"groups": labels},
    }.items():
        ours = best(partial(step, gw.torch.DROLoss(gw.CVaR(0.3), **options), batch, rows))
        theirs = best(partial(step, peers[gw.CVaR(0.3)], batch))
        yield faster(f"DROLoss, CVaR, with {case}", 256, ours, theirs, "sqwash without them")
    for instance in map(cloud, (100, 10_000, large)):
        loss = gw.torch.DROLoss(gw.GeometricWasserstein(ess=0.7), instance.graph)
        losses = torch.tensor(instance.losses, dtype=torch.float32, requires_grad=True)
        noise = 0.005 * float(instance.losses.std()) * torch.randn_like(losses)
        case = "DROLoss, exact, ess 0.7, losses moving by 1%"
        yield instance.products(case, partial(drifting_step, loss, losses, noise))
