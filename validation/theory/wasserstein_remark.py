"""The remark that, on a complete graph, the ball resembles support-restricted Wasserstein DRO."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

import gwsolve as gw
from validation.report import Report, run_alone
from validation.simulations import l1

ESS = (0.9, 0.7, 0.5, 0.3, 0.2)


def check(report: Report) -> None:
    side = 8 if report.small else 20
    rng = np.random.default_rng(0)
    points = np.indices((side, side)).reshape(2, -1).T + rng.uniform(-0.3, 0.3, (side**2, 2))
    losses = np.sin(points[:, 0]) * np.cos(points[:, 1] / 2) + 0.3 * rng.normal(size=side**2)
    squares = pdist(points, "sqeuclidean")
    near, printed = gw.Graph(squareform(1 / squares)), gw.Graph(squareform(squares))
    rivals = {
        "geometric, w = 1/d²": (gw.GeometricWasserstein(), near),
        "control: w = d², as printed": (gw.GeometricWasserstein(), printed),
        "control: KL, no geometry": (gw.KL(), None),
    }
    gaps = {name: [] for name in rivals}
    for ess in ESS:
        hop = gw.reweight(losses, gw.Wasserstein(ess=ess), graph=near).weights
        for name, (rule, graph) in rivals.items():
            gaps[name].append(
                l1(gw.reweight(losses, rule.with_params(ess=ess), graph=graph).weights, hop)
            )
    report.table(["ess", *gaps], zip(ESS, *gaps.values(), strict=True))
    inverse, as_printed, kl = (np.mean(values) for values in gaps.values())
    report.claim("with w = 1/d² it is nearer to Wasserstein's weights than KL is", inverse < kl)
    report.control("it is with w = d²", as_printed < kl)
    report.control("the two are equal, to 0.1 in L1", inverse < 0.1)
    curves = {name: (ESS, values) for name, values in gaps.items()}
    report.lines(
        "wasserstein_remark",
        curves,
        xlabel="effective sample size",
        ylabel="L1 gap to Wasserstein's weights",
        ylim=(0, None),
    )


if __name__ == "__main__":
    run_alone(check)
