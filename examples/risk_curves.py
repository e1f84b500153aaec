"""Two models err equally often. KL cannot tell them apart, and the geometric worst case can."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import gwsolve as gw

rng = np.random.default_rng(0)
X = rng.normal(size=(5000, 2))
is_wrong = {
    "errs anywhere": rng.random(len(X)) < 0.1,
    "errs in one region": X[:, 0] > np.quantile(X[:, 0], 0.9),
}
graph = gw.knn_graph(X)
rules = {"KL": gw.KL(), "Geometric": gw.GeometricWasserstein()}

figure, panels = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True, layout="constrained")
for panel, (title, rule) in zip(panels, rules.items(), strict=True):
    for name, losses in is_wrong.items():
        curve = gw.risk_curve(losses, rule, graph=graph, min_ess=0.3)
        panel.plot(curve.divergence, curve.risk, "o-", markersize=3, label=name)
        print(f"{title}, {name}: {curve.risk[0]:.2f} to {curve.risk[-1]:.2f}")
    panel.set(title=title, xlabel="radius")
panels[0].set_ylabel("worst-case error rate")
panels[0].legend()
figure.savefig(Path(__file__).parent / "pictures" / "risk_curves.png", dpi=100)
