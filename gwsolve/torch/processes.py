"""One batch, from the parts that the processes of a distributed run hold."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist

from gwsolve.arguments.arrays import Floats, Indices


class JoinedBatch(NamedTuple):
    """The rows of all ``processes``, in the order of their ranks. This one's are ``own``."""

    losses: Floats
    indices: Indices | None
    own: slice
    processes: int

    @classmethod
    def alone(cls, losses: torch.Tensor, indices: torch.Tensor | None) -> JoinedBatch:
        rows = None if indices is None else indices.numpy(force=True).astype(np.intp)
        return cls(losses.numpy(force=True).astype(np.float64), rows, slice(None), 1)

    @classmethod
    def across(cls, group: Any, losses: torch.Tensor, indices: torch.Tensor | None) -> JoinedBatch:
        """Every process in ``group`` must call this. Their parts may be of any sizes."""
        sizes = torch.cat(_gather(torch.tensor([len(losses)], device=losses.device), group))
        # One message carries both: a float64 holds any position exactly.
        part = losses.new_zeros((2, int(sizes.max())), dtype=torch.float64)
        part[0, : len(losses)] = losses
        if indices is not None:
            part[1, : len(losses)] = indices
        counts, rank = sizes.tolist(), dist.get_rank(group)
        parts = zip(_gather(part, group), counts, strict=True)
        values, rows = torch.cat([each[:, :count] for each, count in parts], 1).numpy(force=True)
        own = slice(sum(counts[:rank]), sum(counts[: rank + 1]))
        return cls(values, None if indices is None else rows.astype(np.intp), own, len(counts))

    def own_gradient(self, gradient: Floats) -> Floats:
        """``DistributedDataParallel`` averages the processes' gradients, where a sum is needed."""
        return gradient if self.processes == 1 else self.processes * gradient[self.own]


def is_shared(group: Any) -> bool:
    """Whether ``group`` has other processes. ``None`` is all of them, and ``False`` is none."""
    return (
        group is not False
        and dist.is_available()
        and dist.is_initialized()
        and dist.get_world_size(group) > 1
    )


def _gather(part: torch.Tensor, group: Any) -> list[torch.Tensor]:
    parts = [torch.empty_like(part) for _ in range(dist.get_world_size(group))]
    dist.all_gather(parts, part, group)
    return parts
