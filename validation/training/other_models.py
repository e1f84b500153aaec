"""The default recipe around LightGBM and a random forest: five paired folds, five times."""

from functools import partial

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import gwsolve as gw
from validation.datasets import from_files
from validation.report import Report, run_alone
from validation.training.no_harm import LIMITS, cost, errors, shown

#: A row of Ionosphere is over a quarter of a point, so one forest says little.
SEEDS = 5


def check(report: Report) -> None:
    rows = []
    for data in from_files(report, ["Bikeshare", "Wine quality", "Ionosphere"]):
        boosted = LGBMClassifier if data.is_classes else LGBMRegressor
        forest = RandomForestClassifier if data.is_classes else RandomForestRegressor
        wrapper = gw.DROClassifier if data.is_classes else gw.DRORegressor
        rows.append([data.name])
        for kind in (partial(boosted, verbose=-1, n_jobs=1), partial(forest, 20, max_features=0.3)):
            draws, limit = [], LIMITS[data.is_classes]
            for seed in range(SEEDS):
                plain = errors(model := kind(random_state=seed), data)
                draws.append(cost(errors(wrapper(model, random_state=seed), data), plain, data))
            costs, most = np.mean(draws, axis=0), shown(np.max(draws, axis=0))
            text = f"{data.name}, {type(model).__name__}: {shown(costs)} (at most {most})"
            report.claim(text, costs[0] <= limit)
            rows[-1].append(shown(costs))
        if data.name == "Bikeshare":
            harsh = wrapper(model, gw.CVaR(0.05), training="two-stage")
            harm = cost(errors(harsh, data), plain, data)
            report.control(f"so does CVaR at 5%: {shown(harm)}", harm[0] <= limit)
    report.table(["data", "LightGBM", "random forest"], rows)


if __name__ == "__main__":
    run_alone(check)
