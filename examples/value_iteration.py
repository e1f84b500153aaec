"""Robust value iteration: the less its map is trusted, the wider a walker skirts a cliff."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import gwsolve as gw

HEIGHT, WIDTH, DISCOUNT, FALL, SLIP = 6, 12, 0.98, 60.0, 0.003
MOVES = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
cells = np.argwhere(np.ones((HEIGHT, WIDTH)))
start, goal, cliff = 0, WIDTH - 1, np.arange(1, WIDTH - 1)
# Each state has four neighbours. A move reaches the one that it aims at, or slips to another.
neighbours = np.clip(cells[:, None] + MOVES, 0, (HEIGHT - 1, WIDTH - 1)) @ (WIDTH, 1)
successors = neighbours.repeat(len(MOVES), axis=0)
chances = np.tile(np.where(np.eye(len(MOVES)), 1 - 3 * SLIP, SLIP), (len(cells), 1))


def solve(rule):
    """The cost to go from each state, and the best move there."""
    values = np.zeros(len(cells))
    while True:
        # A row for each state and move: nature bends its chances towards the costly successors.
        worst = gw.reweight_many(values[successors], rule, base_weights=chances)
        costs = 1 + DISCOUNT * worst.risk.reshape(len(cells), len(MOVES))
        updated = costs.min(axis=1)
        updated[goal], updated[cliff] = 0.0, FALL
        if np.abs(updated - values).max() < 1e-6:
            return updated, costs.argmin(axis=1)
        values = updated


figure, axes = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
for order, radius in enumerate((0, 0.05, 0.5)):
    values, policy = solve(gw.KL(radius=radius))
    route = [start]
    while route[-1] != goal and len(route) < len(cells):
        route.append(neighbours[route[-1], policy[route[-1]]])
    label = f"radius {radius}: {len(route) - 1} steps, worst cost {values[start]:.1f}"
    axes.plot(*(cells[route][:, ::-1] + 0.07 * (order - 1)).T, linewidth=2, label=label)
    print(label)
axes.barh(0, len(cliff), height=1, left=0.5, color="0.3")
axes.text((WIDTH - 1) / 2, 0, "cliff", color="white", ha="center", va="center")
axes.set(xlim=(-0.5, WIDTH - 0.5), ylim=(-0.5, HEIGHT - 0.5), aspect="equal", yticks=[])
axes.set_xticks([start, goal], ["start", "goal"])
axes.legend(loc="upper center", title="KL ball around each move's chances")
figure.savefig(Path(__file__).parent / "pictures" / "value_iteration.png", dpi=100)
