"""Figure 3b: at equal relative entropy, geometric weights are smoother on the graph than KL's."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import rel_entr

import gwsolve as gw
from validation.report import Report, run_alone
from validation.simulations import SelectionBias, joint_graph

DIVERGENCES = (0.1, 0.3, 0.6, 1.0, 1.5)
SCATTERED = "control: KL's weights, scattered"


def weights_at(divergence: float, losses: np.ndarray, rule: gw.Rule, graph: gw.Graph) -> np.ndarray:
    def weights(log_ess: float) -> np.ndarray:
        return gw.reweight(losses, rule.with_params(ess=np.exp(log_ess)), graph=graph).weights

    def excess(log_ess: float) -> float:
        return rel_entr(weights(log_ess), 1 / losses.size).sum() - divergence

    return weights(brentq(excess, -8, 0, xtol=1e-3))


def energies_by_method(divergences: tuple[float, ...]) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    X, y = SelectionBias().training(rng)
    y[:20] += y.std()
    losses = (y - X @ np.linalg.lstsq(X, y)[0]) ** 2
    graph, shuffle = joint_graph(X, y), rng.permutation(y.size)
    methods = {
        "KL": (gw.KL(), graph),
        "χ²": (gw.ChiSquare(), graph),
        "exact": (gw.GeometricWasserstein(), graph),
        "flow": (gw.GradientFlow(), graph),
        "exact, shuffled graph": (gw.GeometricWasserstein(), graph.subgraph(shuffle)),
        "flow, shuffled graph": (gw.GradientFlow(), graph.subgraph(shuffle)),
    }
    weights = {
        name: np.array([weights_at(divergence, losses, *method) for divergence in divergences])
        for name, method in methods.items()
    }
    weights[SCATTERED] = weights["KL"][:, shuffle]
    return {
        name: np.array([gw.dirichlet_energy(row, graph) for row in rows])
        for name, rows in weights.items()
    }


def check(report: Report) -> None:
    divergences = DIVERGENCES[:2] if report.small else DIVERGENCES
    energies = energies_by_method(divergences)
    report.table(["KL(p‖q)", *energies], zip(divergences, *energies.values(), strict=True))

    def is_smoother(name: str, than: str) -> bool:
        return bool((energies[name] < energies[than]).all())

    for name in ("exact", "flow"):
        report.claim(f"{name} is smoother than KL", is_smoother(name, "KL"))
    report.control("so are KL's own weights, on random samples", is_smoother(SCATTERED, "KL"))
    # The paper credits the geometry, but the energy mostly measures how uneven the weights are.
    for name in ("χ²", "exact, shuffled graph", "flow, shuffled graph"):
        report.claim(f"so is {name}, which knows no geometry", is_smoother(name, "KL"))
    report.control("exact is smoother than χ²", is_smoother("exact", "χ²"))
    report.control(
        "the flow is smoother for having the right graph",
        is_smoother("flow", "flow, shuffled graph"),
    )
    report.lines(
        "smoothness",
        {name: (divergences, values) for name, values in energies.items()},
        yscale="log",
        xlabel="relative entropy KL(p‖q)",
        ylabel="Dirichlet energy",
    )


if __name__ == "__main__":
    run_alone(check)
