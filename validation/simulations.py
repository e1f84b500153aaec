"""Generated problems, among them the paper's."""

from typing import NamedTuple

import numpy as np

import gwsolve as gw


def l1(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.abs(first - second).sum())


def cloud(size: int, seed: int = 0, neighbours: int = 5) -> tuple[gw.Graph, np.ndarray]:
    """Gaussian points in the plane, with squared normal losses."""
    rng = np.random.default_rng(seed)
    return gw.knn_graph(rng.normal(size=(size, 2)), neighbours), rng.normal(size=size) ** 2


class SelectionBias(NamedTuple):
    """The paper's Equations 13 and 14. The last feature is spurious, with the sign of ``r``."""

    noise: float = 0.4
    stable: float = 0.2

    @property
    def coefficients(self) -> np.ndarray:
        return np.append(np.full(5, self.stable), np.zeros(5))

    def draw(self, rng: np.random.Generator, size: int, r: float) -> tuple[np.ndarray, np.ndarray]:
        X = np.sqrt(2) * rng.normal(size=(size, 10))
        y = X @ self.coefficients + 0.1 * X[:, :3].prod(axis=1) + self.noise * rng.normal(size=size)
        X[:, -1] = rng.laplace(np.sign(r) * y, 1 / (5 * np.log(abs(r))))
        return X, y

    def training(
        self, rng: np.random.Generator, size: int = 10_000
    ) -> tuple[np.ndarray, np.ndarray]:
        """The last 5% of the rows are the minority."""
        parts = self.draw(rng, size - size // 20, 1.9), self.draw(rng, size // 20, -1.3)
        return np.vstack([X for X, _ in parts]), np.concatenate([y for _, y in parts])


class SpuriousClasses(NamedTuple):
    """The paper's Equations 15 and 16. ``V`` agrees with the label with probability ``r``."""

    stable: float = 3.0
    spurious: float = 0.3
    training_r: float = 0.95

    def draw(
        self, rng: np.random.Generator, mixing: np.ndarray, size: int, r: float, flips: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        y = rng.choice([-1, 1], size)
        attribute = np.where(rng.random(size) < r, y, -y)
        low = np.hstack(
            [
                rng.normal(y[:, None], self.stable, (size, 5)),
                rng.normal(attribute[:, None], self.spurious, (size, 5)),
            ]
        )
        return low @ mixing.T, np.where(rng.random(size) < flips, -y, y)


#: Targets that a line fits badly, though no feature misleads.
CURVES = {
    "square": lambda a, b, c: a + b**2,
    "cube": lambda a, b, c: a**3 + 5 * b,
    "wave": lambda a, b, c: 2 * np.sin(1.5 * a) + b,
    "saturation": lambda a, b, c: 3 * np.tanh(a + b + c),
    "product": lambda a, b, c: a * b + a + c,
}


def curved(rng: np.random.Generator, name: str, size: int) -> tuple[np.ndarray, np.ndarray]:
    X = rng.normal(size=(size, 5))
    return X, CURVES[name](*X.T[:3]) + rng.normal(0, 0.5, size)


def joint_graph(X: np.ndarray, y: np.ndarray) -> gw.Graph:
    """On the features and the target together, as a regression's two-stage recipe builds it."""
    return gw.knn_graph(np.column_stack([X / X.std(axis=0) / np.sqrt(X.shape[1]), 3 * y / y.std()]))
