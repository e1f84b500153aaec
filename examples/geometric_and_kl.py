"""KL takes weight from anywhere. The geometric worst case has to move it along the data."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import gwsolve as gw

rng = np.random.default_rng(0)
angle = np.sqrt(rng.uniform(3**2, 16**2, 4000))
X = angle[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
X += rng.uniform(-1.3, 1.3, X.shape)
losses = np.exp(-(((angle - 8) / 0.9) ** 2))

graph = gw.knn_graph(X)
# Entropy keeps the weight from piling up on single samples.
rules = {
    "KL: every other sample pays alike": gw.KL(ess=0.7),
    "Geometric: weight flows along the data": gw.GeometricWasserstein(ess=0.7, entropy=0.1),
}

figure, panels = plt.subplots(1, 3, figsize=(11, 4.3), layout="constrained")
dots = panels[0].scatter(*X.T, s=7, c=losses, cmap="viridis", lw=0)
panels[0].set_title("The model is weak on one stretch")
figure.colorbar(dots, ax=panels[0], location="bottom", shrink=0.7, label="loss")
for panel, (title, rule) in zip(panels[1:], rules.items(), strict=True):
    weights = gw.reweight(losses, rule, graph=graph).sample_weight
    dots = panel.scatter(*X.T, s=7, c=np.log2(weights), cmap="coolwarm", vmin=-2, vmax=2, lw=0)
    panel.set_title(title)
    print(f"{title}. The outer turn keeps {weights[angle > 12].mean():.0%} of its weight.")
bar = figure.colorbar(dots, ax=panels[1:], location="bottom", shrink=0.35, extend="both")
bar.set_ticks([-2, -1, 0, 1, 2], labels=["¼", "½", "1", "2", "4"])
bar.set_label("worst-case weight, relative to before")
for panel in panels:
    panel.set(xticks=[], yticks=[], aspect=1)
figure.savefig(Path(__file__).parent / "pictures" / "geometric_and_kl.png", dpi=100)
