"""The stress test finds a region, training improves it, and an audit on fresh rows confirms it.

With no arguments it reads a handwritten digit's value from its pixels. For a table of your own,
give its path and its target column: ``python find_and_mend.py bikeshare_2011.csv bikers``.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_predict, train_test_split

import gwsolve as gw

if len(sys.argv) > 1:
    path, target = sys.argv[1:]
    X = pd.read_csv(path)
    y = X.pop(target)
else:
    X, y = load_digits(return_X_y=True, as_frame=True)
X, fresh_X, y, fresh_y = train_test_split(X, y, test_size=0.4, random_state=0)
estimator = gw.DRORegressor if pd.api.types.is_numeric_dtype(y) else gw.DROClassifier

# 1. Find where the ordinary fit fails, on rows that it was not fitted to.
ordinary = estimator(rule=gw.KL(radius=0), ridge=1).fit(X, y)
found = gw.audit(y, cross_val_predict(ordinary, X, y), X)
print(found.finding)
if not found.regions:
    sys.exit("No region is reliably worse than the rest, so there is nothing to mend.")
region = found.regions[0]
print(f"The worst region is {region.description}. {region.explanation}")

# 2. Train with that region as a group, for at most 5% of the RMSE or 5 points of accuracy.
mended = estimator(ridge=1, max_cost=0.05).fit(X, y, groups=region.mask)
print(mended.report_)

# 3. Compare the two models on rows that neither step has seen. Below zero, the new one is better.
place = pd.Series(region.select(fresh_X)).map({True: "the region", False: "elsewhere"})
confirmed = gw.audit(
    fresh_y, mended.predict(fresh_X), baseline=ordinary.predict(fresh_X), groups=place.to_numpy()
)
changes = confirmed.groups.set_index("group")
print(changes.round(3))
is_confirmed = changes["high"]["the region"] < 0
print(f"Fresh rows {'confirm' if is_confirmed else 'do not confirm'} a gain in the region.")

figure, axes = plt.subplots(figsize=(6.4, 2.4), layout="constrained")
reach = [changes["mean_loss"] - changes["low"], changes["high"] - changes["mean_loss"]]
axes.errorbar(changes["mean_loss"], changes.index, xerr=reach, fmt="o", capsize=4)
axes.axvline(0, color="0.5", ls=":")
axes.set(xlabel="change in the error on fresh rows, with its 95% interval", ylim=(-0.6, 1.6))
axes.set_title(region.description, fontsize=10)
figure.savefig(Path(__file__).parent / "pictures" / "find_and_mend.png", dpi=100)
