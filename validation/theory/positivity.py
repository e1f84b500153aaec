"""Upwinding keeps the weights positive, provided that the step is within its limit."""

import numpy as np

import gwsolve as gw
from validation.report import Report, run_alone
from validation.simulations import cloud

STEPS = np.arange(1, 13)


def check(report: Report) -> None:
    graph, losses = cloud(50 if report.small else 1000)
    speeds = graph.to_scipy().toarray() * np.maximum(losses - losses[:, None], 0)
    limit = 1 / speeds.sum(axis=1).max()

    def by_hand(step: float, upwind: float) -> list[float]:
        """The library refuses both controls, so they are written out."""
        mass, lowest = np.ones(losses.size), []
        for _ in STEPS:
            flux = speeds * (upwind * mass[:, None] + (1 - upwind) * mass)
            mass = mass + step * (flux.sum(axis=0) - flux.sum(axis=1))
            lowest.append(float(mass.min()))
        return lowest

    step = 0.9 * limit
    rules = [gw.GradientFlow(time=count * step, step=step) for count in STEPS]
    library = [gw.reweight(losses, rule, graph=graph).sample_weight.min() for rule in rules]
    upwind, mean, long = by_hand(step, 1.0), by_hand(step, 0.5), by_hand(1.5 * limit, 1.0)
    lowest = {"upwind": upwind, "control: arithmetic mean": mean, "control: 1.5 × the limit": long}
    report.table(["scheme", "lowest n·weight"], [(name, min(y)) for name, y in lowest.items()])
    report.claim("upwind weights stay positive at 0.9 of the limit", min(upwind) > 0)
    report.claim(
        "the library takes those same steps", np.allclose(library, upwind, rtol=1e-6, atol=0)
    )
    report.control("they do with arithmetic-mean interpolation", min(mean) > 0)
    report.control("they do at 1.5 times the limit", min(long) > 0)
    curves = {name: (STEPS, values) for name, values in lowest.items()}
    report.lines(
        "positivity", curves, xlabel="Euler steps", ylabel="lowest n·weight", ylim=(-1, 0.6)
    )


if __name__ == "__main__":
    run_alone(check)
