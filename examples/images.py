"""A digit classifier that seldom saw a 9. The stress test finds that from its embeddings alone."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

import gwsolve as gw

images, digits = load_digits(return_X_y=True)
rng = np.random.default_rng(0)
is_test = rng.random(len(digits)) < 0.7
is_train = ~is_test & ((digits != 9) | (rng.random(len(digits)) < 0.1))
model = LogisticRegression(max_iter=1000).fit(images[is_train], digits[is_train])

# Any vector a row will do: a network's last layer, or a sentence embedding.
images, digits = images[is_test], digits[is_test]
embeddings = PCA(20, random_state=0).fit_transform(images)
result = gw.audit(digits, model.predict_proba(images), embeddings=embeddings)
print(result)

region = result.regions[0]
figure, panels = plt.subplots(1, 5, figsize=(7, 2.2), layout="constrained")
for panel, row in zip(panels, region.typical_rows, strict=True):
    panel.imshow(images[row].reshape(8, 8), cmap="gray_r")
    panel.set(title=f"read as {model.predict(images[[row]])[0]}", xticks=[], yticks=[])
figure.suptitle(f"Typical of the worst region: {region.mean_loss:.0%} wrong")
figure.savefig(Path(__file__).parent / "pictures" / "images.png", dpi=100)
