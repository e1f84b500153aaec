"""Figure 3a: where each method puts its weight, on the regression data with 20 noisy labels."""

import numpy as np
from matplotlib.figure import Figure

import gwsolve as gw
from validation.report import Report, run_alone
from validation.simulations import SelectionBias, joint_graph


def check(report: Report) -> None:
    source = SelectionBias()
    X, y = source.training(np.random.default_rng(0))
    y[:20] += y.std()
    slopes = np.linalg.lstsq(X, y)[0]
    residuals, graph = X @ slopes - y, joint_graph(X, y)
    rules = {
        "KL": gw.KL(ess=0.1),
        "flow": gw.GradientFlow(ess=0.1),
        "exact": gw.GeometricWasserstein(ess=0.1),
    }
    weights = {
        name: gw.reweight(residuals**2, rule, graph=graph).sample_weight
        for name, rule in rules.items()
    }
    panels = {name: (X, weight) for name, weight in weights.items()}
    # WDRO moves points instead. This is its exact move for a linear model, at penalty 2‖θ‖².
    panels["WDRO, moved points"] = (
        X + np.outer(residuals, slopes) / (slopes @ slopes),
        np.ones(y.size),
    )
    groups = {"majority": slice(20, 9500), "minority": slice(9500, None), "noisy": slice(20)}
    figure = Figure(figsize=(12, 3.3), layout="constrained")
    for axes, (name, (points, weight)) in zip(
        figure.subplots(1, 4, sharey=True), panels.items(), strict=True
    ):
        for (label, rows), colour in zip(
            groups.items(), ("0.6", "tab:blue", "tab:red"), strict=True
        ):
            axes.scatter(
                points[rows, -1], y[rows], 3 * weight[rows], colour, alpha=0.5, lw=0, label=label
            )
        axes.set(title=name, xlabel="spurious feature V", xlim=(-7, 7))
    figure.axes[0].set_ylabel("y")
    axes.legend(markerscale=3, fontsize=8)
    report.save(figure, "figure3a")
    shares = {
        name: [w[rows].sum() / y.size for rows in groups.values()] + [w.max()]
        for name, w in weights.items()
    }
    report.table(
        ["rule", *groups, "largest n·weight"], [(name, *row) for name, row in shares.items()]
    )
    report.claim(
        "the exact worst case gives the minority more than KL does",
        shares["exact"][1] > shares["KL"][1],
    )


if __name__ == "__main__":
    run_alone(check)
