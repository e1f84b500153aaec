"""On mini-batches, DROLoss settles near the full-batch optimum, and lifts the worst group.

The averaging was chosen on Adult. Wine quality played no part in that.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sklearn.preprocessing import scale

import gwsolve as gw
from gwsolve.arguments.groups import as_groups
from gwsolve.torch import DROLoss
from validation.datasets import from_files
from validation.report import Report, run_alone

RULE, TOL, EPOCHS, BATCH = gw.GeometricWasserstein(ess=0.5), 1e-2, 12, 128
#: How much worse than the optimum's own weights, under the same noisy steps, counts as settled.
NEAR = 0.05


def log_losses(scores: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.binary_cross_entropy_with_logits(scores, y, reduction="none")


def train(X: Any, y: Any, criterion: Callable, epochs: int = EPOCHS, batch: int = BATCH) -> list:
    """A linear model's weights and bias after each epoch."""
    torch.manual_seed(0)
    net, models = torch.nn.Linear(X.shape[1], 1), []
    optimiser = torch.optim.Adam(net.parameters(), lr=0.01 if batch < len(y) else 0.03)
    for _ in range(epochs):
        for rows in torch.randperm(len(y)).split(batch):
            optimiser.zero_grad()
            criterion(log_losses(net(X[rows])[:, 0], y[rows]), rows).backward()
            optimiser.step()
        models.append((net.weight.detach()[0].clone(), net.bias.item()))
    return models


def unaveraged(graph: gw.Graph) -> Callable:
    """Only the latest worst case."""
    criterion = DROLoss(RULE, graph, tol=TOL)
    criterion.register_forward_hook(lambda module, _, value: value + module.solves.zero_())
    return criterion


def sagawa(groups: torch.Tensor, step: float = 0.01) -> Callable:
    """The online update of Sagawa et al. (2020)."""
    logits = torch.zeros(int(groups.max()) + 1)

    def criterion(losses: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        members = torch.nn.functional.one_hot(groups[rows], len(logits)).float()
        means = losses @ members / members.sum(0).clamp(min=1)
        return logits.add_(step * means.detach()).softmax(0) @ means

    return criterion


def check_settling(report: Report, name: str, X: Any, y: Any) -> None:
    graph = gw.knn_graph(X.numpy())
    whole = DROLoss(RULE, graph, tol=TOL)

    def risks(models: list) -> list[float]:
        return [whole(log_losses(X @ slope + bias, y)).item() for slope, bias in models]

    full = train(X, y, lambda losses, rows: whole(losses[rows.argsort()]), 100, len(y))
    best = min(risks(full[-10:]))
    # Adam at a constant rate leaves noise under any weights, so compare with the optimal ones.
    slope, bias = full[-1]
    optimal = gw.reweight(log_losses(X @ slope + bias, y), RULE, graph=graph).sample_weight
    optimal = torch.tensor(optimal).float()
    floor = max(risks(train(X, y, lambda losses, rows: (optimal[rows] * losses).mean())[-4:]))
    print(f"{name}: {best:.3f} by full batches, {floor:.3f} by mini-batches under their weights")
    runs = {
        "averaged": (DROLoss(RULE, graph, tol=TOL), report.claim),
        "unaveraged": (unaveraged(graph), report.control),
    }
    for label, (criterion, verdict) in runs.items():
        models = train(X, y, criterion)
        shares = [(X @ slope + bias > 0).float().mean().item() for slope, bias in models]
        worst, header = risks(models), [f"{name}, {label}", *map(str, range(1, EPOCHS + 1))]
        report.table(header, [["share positive", *shares], ["worst case", *worst]])
        late = max(worst[-4:])
        text = f"{label}, the last four epochs' {late:.3f} is near that {floor:.3f}"
        verdict(text, late <= (1 + NEAR) * floor)


def check_groups(report: Report, X: Any, y: Any, groups: torch.Tensor, size: int = 16_000) -> None:
    def worst_accuracy(criterion: Callable) -> float:
        models = train(X[:size], y[:size], criterion)[-4:]
        hits = [((X @ slope + bias > 0) == y)[size:].numpy() for slope, bias in models]
        held_out = groups[size:].numpy()
        return np.mean([(np.bincount(held_out, hit) / np.bincount(held_out)).min() for hit in hits])

    ordinary, online = map(worst_accuracy, (lambda losses, _: losses.mean(), sagawa(groups)))
    for radius, verdict in ((np.inf, report.claim), (0.0, report.control)):
        ours = worst_accuracy(DROLoss(gw.KL(radius=radius), groups=groups[:size]))
        text = f"at radius {radius}, the worst group's {ours:.3f} is 0.1 above ERM's {ordinary:.3f}"
        verdict(f"{text} (Sagawa et al.: {online:.3f})", ours >= ordinary + 0.1)


def check(report: Report) -> None:
    for data in from_files(report, ["Adult", "Wine quality"]):
        order = np.random.default_rng(0).permutation(len(data.y))
        labels = data.y == max(data.y) if data.is_classes else data.y >= 7
        X, y = (torch.tensor(part[order]).float() for part in (scale(data.X), labels))
        size = 3000 if report.small else 16_000
        check_settling(report, data.name, X[:size], y[:size])
        if data.is_classes:
            sex, race, _ = data.groups
            codes = as_groups([sex, race == "White", labels], "groups", len(y)).codes
            check_groups(report, X, y, torch.tensor(codes[order]))


if __name__ == "__main__":
    run_alone(check)
