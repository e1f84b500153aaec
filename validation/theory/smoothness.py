"""Figure 3b: at equal relative entropy, geometric weights are smoother on the graph than KL's."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import rel_entr

import gwsolve as gw
from validation.report import Report, run_alone
from validation.simulations import SelectionBias, joint_graph

DIVERGENCES = (0.1, 0.3, 0.6, 1.0, 1.5)


def check(report: Report) -> None:
    rng = np.random.default_rng(0)
    X, y = SelectionBias().training(rng)
    divergences = DIVERGENCES[:2] if report.small else DIVERGENCES
    y[:20] += y.std()
    losses = (y - X @ np.linalg.lstsq(X, y)[0]) ** 2
    graph = joint_graph(X, y)

    def energy(rule: gw.Rule, divergence: float, transport: gw.Graph) -> float:
        def weights(log_ess: float) -> np.ndarray:
            return gw.reweight(
                losses, rule.with_params(ess=np.exp(log_ess)), graph=transport
            ).weights

        def excess(log_ess: float) -> float:
            return rel_entr(weights(log_ess), 1 / y.size).sum() - divergence

        return gw.dirichlet_energy(weights(brentq(excess, -8, 0, xtol=1e-3)), graph)

    methods = {
        "KL": (gw.KL(), graph),
        "exact worst case": (gw.GeometricWasserstein(), graph),
        "flow": (gw.GradientFlow(), graph),
        "control: exact, shuffled graph": (
            gw.GeometricWasserstein(),
            graph.subgraph(rng.permutation(y.size)),
        ),
    }
    energies = {
        name: np.array([energy(rule, divergence, transport) for divergence in divergences])
        for name, (rule, transport) in methods.items()
    }
    report.table(["KL(p‖q)", *energies], zip(divergences, *energies.values(), strict=True))
    kl, exact, flow, shuffled = energies.values()
    report.claim("the exact worst case is smoother than KL", (exact < kl).all())
    report.claim("so is the flow", (flow < kl).all())
    report.control(
        "moving mass on a shuffled graph is within twice as rough", (shuffled < 2 * exact).all()
    )
    curves = {name: (divergences, values) for name, values in energies.items()}
    report.lines(
        "smoothness",
        curves,
        yscale="log",
        xlabel="relative entropy KL(p‖q)",
        ylabel="Dirichlet energy",
    )


if __name__ == "__main__":
    run_alone(check)
