"""Two real processes, on the loopback address, train as one does."""

import os
import subprocess
import sys
from datetime import timedelta

import numpy as np
import pytest

import gwsolve as gw

torch = pytest.importorskip("torch")
dist = torch.distributed


def train(rank=None, group=None):
    """Every step's value, gradient and weights. The first process has 0 to 5 rows of 8."""
    labels, records = np.arange(24) % 3, []
    for options in ({}, {"hold": labels}, {"groups": labels}, {"graph": np.eye(24, k=1)}):
        torch.manual_seed(0)
        X, y, net = torch.randn(24, 2), torch.randn(24), torch.nn.Linear(2, 1)
        model = net
        if rank is not None:
            model = torch.nn.parallel.DistributedDataParallel(net, process_group=group)
        rule = gw.GeometricWasserstein if "graph" in options else gw.KL
        criterion = gw.torch.DROLoss(rule(radius=0.2), **options, process_group=group)
        optimiser = torch.optim.SGD(net.parameters(), lr=0.1)
        for step, batch in enumerate(torch.randperm(24).split(8) * 4):
            rows = batch if rank is None else batch.tensor_split([step % 6])[rank]
            optimiser.zero_grad()
            value = criterion((model(X[rows])[:, 0] - y[rows]) ** 2, rows if options else None)
            value.backward()
            optimiser.step()
            weights = torch.tensor(criterion.weights if options else [])
            records.append((value.detach(), net.weight.grad.clone(), weights))
    return records


@pytest.mark.parametrize("world", ["01", "012"], ids=["all", "the last two of three"])
def test_two_processes_with_uneven_batches_match_one(tmp_path, world):
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    env = os.environ | {"GLOO_SOCKET_IFNAME": loopback, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, __file__, tmp_path, str(len(world))]
    workers = [subprocess.Popen([*command, rank], env=env) for rank in world]
    try:
        assert [worker.wait(180) for worker in workers] == [0] * len(world)
    finally:
        for worker in workers:
            worker.kill()
    for rank in world[-2:]:
        torch.testing.assert_close(torch.load(tmp_path / rank), train(), rtol=1e-4, atol=1e-5)


if __name__ == "__main__":
    folder, (size, rank) = sys.argv[1], map(int, sys.argv[2:])
    dist.init_process_group("gloo", f"file://{folder}/store", timedelta(seconds=120), size, rank)
    group = dist.new_group([1, 2]) if size == 3 else None
    if (own := dist.get_rank(group)) >= 0:
        torch.save(train(own, group), f"{folder}/{rank}")
    dist.barrier()
    dist.destroy_process_group()
