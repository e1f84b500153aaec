"""Store what a user of the installed release would, with the answers that it gives.

Run it once for each release. It writes a folder named for the version, which is never rewritten.
"""

import pickle
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

import gwsolve as gw
from gwsolve import robust

RULES = [
    gw.KL(radius=0.1),
    gw.ChiSquare(ess=0.6),
    gw.CressieRead(3, penalty=2),
    gw.CVaR(0.3),
    gw.TotalVariation(radius=0.1),
    gw.Wasserstein(radius=0.1),
    gw.GeometricWasserstein(radius=0.1, entropy=0.05),
    gw.GradientFlow(time=0.2),
    gw.Huber(),
    gw.MedianOfMeans(random_state=0),
]


def fitted_models(X, y):
    labels = np.where(y > 0, "high", "low")
    return [
        gw.DRORegressor().fit(X, y),
        gw.DRORegressor(Ridge(), gw.KL(radius=0.1)).fit(X, y),
        gw.DROClassifier(training="two-stage").fit(X, labels),
        robust.RobustWeightedRegressor(random_state=0).fit(X, y),
        robust.RobustWeightedClassifier(random_state=0).fit(X, labels),
        robust.RobustWeightedClassifier(random_state=0).fit(X, np.digitize(y, [-0.5, 0.5])),
        robust.RobustWeightedKMeans(2, random_state=0).fit(X),
    ]


def outputs(model, X):
    methods = ("predict", "predict_proba", "decision_function", "transform")
    return {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}


def fields(record):
    return {name: value for name, value in vars(record).items() if not name.startswith("_")}


def objects(X, y):
    losses = (y - X[:, 0]) ** 2
    graphs = [gw.knn_graph(X, 4, weights=kind) for kind in ("uniform", "gaussian")]
    results = [gw.reweight(losses, rule, graph=graphs[1]) for rule in RULES]
    curve = gw.risk_curve(losses, gw.KL(), n_points=4)
    scorer = gw.worst_case_scorer(gw.CVaR(0.5))
    search = GridSearchCV(gw.DRORegressor(rule=gw.KL()), {"rule__ess": [0.9, 0.5]}, scoring=scorer)
    return {
        "X": X,
        "y": y,
        "losses": losses,
        "graphs": [(graph, graph.to_scipy().toarray()) for graph in graphs],
        "rules": [(rule, rule.get_params()) for rule in RULES],
        "records": [(record, fields(record)) for record in (*results, curve)],
        "models": [(model, fields(model), outputs(model, X)) for model in fitted_models(X, y)],
        "search": (search.fit(X, y), search.score(X, y)),
    }


def save_loss(stored, path):
    """The state in the middle of the second epoch, and the next two batches' values."""
    import torch

    loss = gw.torch.DROLoss(gw.GeometricWasserstein(radius=0.1), stored["graphs"][0][0])
    losses = torch.tensor(stored["losses"])
    batches = torch.arange(len(losses)).chunk(2)
    for rows in (*batches, batches[0]):
        loss(losses[rows], rows)
    state = {name: value.clone() for name, value in loss.state_dict().items()}
    values = [float(loss(losses[rows], rows)) for rows in reversed(batches)]
    torch.save({"state": state, "values": values}, path)


if __name__ == "__main__":
    folder = Path(__file__).parent / gw.__version__
    folder.mkdir()
    rng = np.random.default_rng(0)
    features = rng.normal(size=(40, 2))
    stored = objects(features, features[:, 0] + rng.normal(0, 0.5, 40))
    (folder / "objects.pickle").write_bytes(pickle.dumps(stored))
    save_loss(stored, folder / "loss.pt")
