"""A small PyTorch model with scikit-learn's interface, trained full-batch by Adam."""

from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin

import gwsolve as gw
from gwsolve.torch import DROLoss, wasserstein_adversary


def _log_loss(scores: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.binary_cross_entropy_with_logits(
        scores[:, 0], labels, reduction="none"
    )


def _squared_error(scores: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return (scores[:, 0] - y) ** 2


class Network(BaseEstimator):
    """``rule`` trains by the paper's Algorithm 1; ``penalty`` trains its WDRO baseline."""

    loss = staticmethod(_squared_error)

    def __init__(
        self,
        hidden: int = 0,
        rate: float = 0.02,
        decay: float = 0.0,
        rule: Any = None,
        penalty: Any = None,
    ) -> None:
        self.hidden, self.rate, self.decay, self.rule, self.penalty = (
            hidden,
            rate,
            decay,
            rule,
            penalty,
        )

    def fit(
        self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None, graph: gw.Graph | None = None
    ) -> Any:
        torch.manual_seed(0)
        inputs, targets = torch.tensor(X).float(), torch.tensor(y).float()
        weights = torch.tensor(1.0 if sample_weight is None else sample_weight).float()
        layers = [torch.nn.Linear(X.shape[1], self.hidden), torch.nn.ReLU()] if self.hidden else []
        self.model_ = torch.nn.Sequential(*layers, torch.nn.Linear(self.hidden or X.shape[1], 1))
        optimiser = torch.optim.Adam(self.model_.parameters(), self.rate, weight_decay=self.decay)
        reduce = DROLoss(self.rule, graph, tol=1e-2) if self.rule else torch.mean
        for _ in range(120):
            moved = inputs
            if self.penalty:
                moved = wasserstein_adversary(
                    self.model_, self.loss, inputs, targets, self.penalty, steps=2
                )
            optimiser.zero_grad()
            reduce(weights * self.loss(self.model_(moved), targets)).backward()
            optimiser.step()
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model_(torch.tensor(X).float())[:, 0].detach().double().numpy()


class NetworkClassifier(ClassifierMixin, Network):
    """For the labels 0 and 1."""

    loss = staticmethod(_log_loss)
    classes_ = np.array([0, 1])

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return super().predict(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return (self.decision_function(X) > 0).astype(int)
