import copy
import io

import numpy as np
import pytest

import gwsolve as gw
from tests.problems import cloud

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(
    "rule",
    [gw.KL(penalty=0.5), gw.CVaR(ess=0.3), gw.GeometricWasserstein(entropy=0.1), gw.Huber()],
    ids=repr,
)
def test_the_value_is_the_objective_and_the_gradient_is_the_weights(rule):
    graph, values = cloud(50)
    losses = torch.tensor(values, requires_grad=True)
    value = gw.torch.DROLoss(rule, graph)(losses)
    value.backward()
    expected = gw.reweight(values, rule, graph=graph)
    assert value.item() == pytest.approx(expected.objective)
    assert losses.grad.numpy() == pytest.approx(expected.weights)


@pytest.mark.parametrize(
    ("dtype", "size"), [(torch.float16, 1000), (torch.bfloat16, 1000), (torch.float32, 2**24 + 1)]
)
def test_half_precision_and_huge_batches(dtype, size):
    losses = torch.linspace(0, 1, size).to(dtype).requires_grad_()
    value = gw.torch.DROLoss(gw.CVaR(0.5))(losses)
    value.backward()
    assert value.dtype == dtype
    assert (value.item(), losses.grad.double().sum().item()) == pytest.approx((0.75, 1), rel=1e-2)


def test_mini_batches_use_the_last_epochs_worst_case_and_resume_from_a_checkpoint():
    graph, values = cloud(60)
    losses, batches = torch.tensor(values).float(), torch.randperm(60).split(20)
    rule = gw.GeometricWasserstein(radius=0.2)
    first, resumed = gw.torch.DROLoss(rule, graph), gw.torch.DROLoss(rule, graph)
    assert np.mean([first(losses[rows], rows) for rows in batches]) == pytest.approx(
        values.mean(), abs=1e-6
    )
    first.eval()(losses + 5, torch.arange(60))
    torch.save(first.state_dict(), file := io.BytesIO())
    resumed.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    risk = np.mean([resumed(losses[rows], rows) for rows in batches])
    assert risk == pytest.approx(gw.reweight(values, rule, graph=graph).risk, abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((torch.tensor(1.0),), "reduction='none'"),
        ((torch.ones(2),), "indices"),
        ((torch.ones(2), [0, -1]), "0…2"),
        ((torch.ones(0), []), "empty"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        gw.torch.DROLoss(gw.GeometricWasserstein(), np.ones((3, 3)))(*arguments)


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_the_adversary_finds_the_closed_form_and_leaves_the_model_alone(reduction):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(3, 1), torch.nn.Dropout(0.5))
    X, y, slope = torch.randn(20, 3), torch.randn(20, 1), model[0].weight.detach()
    moved = gw.torch.wasserstein_adversary(model, torch.nn.MSELoss(reduction=reduction), X, y, 2.0)
    expected = X + (model[0](X) - y) * slope / (2.0 - slope.square().sum())
    assert torch.allclose(moved, expected, atol=1e-3)
    assert model[1].training
    assert model[0].weight.grad is None


def test_what_cannot_be_used_is_refused():
    with pytest.raises(ValueError, match="no training set"):
        gw.torch.DROLoss(gw.KL())(torch.ones(2), [0, 1])
    with pytest.raises(ValueError, match="detach"):
        gw.torch.DROLoss(gw.KL(), base_weights=torch.ones(2, requires_grad=True))


@pytest.mark.parametrize("names", [["groups"], ["hold"], ["groups", "hold"]])
def test_batches_that_lack_a_group_reach_the_whole_sets_weights_and_resume(names):
    values, rows = cloud(24)[1], np.arange(24)
    labels = {"groups": rows // 6, "hold": rows % 2}
    options = {name: labels[name] for name in names} | {"base_weights": rows % 5}
    losses, rule = torch.tensor(values), gw.KL(radius=0.1)
    expected = gw.reweight(values, rule, **options)
    first, resumed = (gw.torch.DROLoss(rule, **options) for _ in range(2))
    assert first(losses).item() == pytest.approx(expected.objective)
    for step, batch in enumerate(torch.arange(24).split(4) * 20):
        if step == 9:
            resumed.load_state_dict(first.state_dict())
        value = first(losses[batch], batch)
        assert step < 9 or resumed(losses[batch], batch) == value
    assert first.weights == pytest.approx(expected.weights, abs=1e-3)


def test_the_weights_are_a_running_average_of_worst_cases():
    criterion = gw.torch.DROLoss(gw.CVaR(0.5), base_weights=[1, 1])
    for losses in ([1.0, 0.0], [0.0, 1.0], [0.0, 0.0]):
        criterion(torch.tensor(losses), [0, 1])
    assert criterion.weights == pytest.approx([1 / 3, 2 / 3])


@pytest.mark.parametrize("indices", [None, [0, 1]])
def test_an_overflowed_batch_is_skipped_and_forgotten(indices):
    criterion, scaler = gw.torch.DROLoss(gw.KL(), groups=[0, 1]), torch.amp.GradScaler("cpu")
    before, point = copy.deepcopy(criterion.state_dict()), torch.ones(2, requires_grad=True)
    scaler.scale(criterion(point + torch.tensor([0, torch.inf]), indices)).backward()
    scaler.step(torch.optim.SGD([point], lr=1))
    assert point.tolist() == [1, 1]
    torch.testing.assert_close(criterion.state_dict(), before, equal_nan=True)


@pytest.mark.parametrize("indices", [None, [0, 1]])
def test_large_losses_stay_finite_in_half_precision(indices):
    criterion = gw.torch.DROLoss(gw.KL(), base_weights=[1, 1]).half()
    with torch.autocast("cpu", torch.float16):
        values = [criterion(torch.full((2,), 9e4), indices).item() for _ in range(2)]
    assert values == pytest.approx([9e4, 9e4])


@pytest.mark.parametrize(
    "second",
    [torch.autograd.functional.hessian, lambda f, t: torch.func.grad(torch.func.grad(f))(t)],
)
def test_a_second_derivative_is_right_or_refused(second):
    def objective(rule):
        return lambda t: gw.torch.DROLoss(rule)((t - torch.tensor([0.0, 1, 3])) ** 2)

    assert second(objective(gw.CVaR(0.5)), torch.tensor(1.4)).item() == pytest.approx(2)
    with pytest.raises(NotImplementedError, match="second derivative"):
        second(objective(gw.KL(penalty=1)), torch.tensor(1.5))


@pytest.mark.parametrize("indices", [None, torch.arange(4)])
def test_compiled_and_functional_gradients_are_the_eager_ones(indices):
    def objective():
        criterion = gw.torch.DROLoss(gw.KL(penalty=1), groups=[0, 0, 1, 1])
        return lambda point: criterion(point**2, indices)

    point = torch.arange(4.0, requires_grad=True)
    eager, compiled = objective(), torch.compile(objective(), backend="aot_eager")
    functional = torch.func.grad(objective())
    for _ in range(2):
        expected = torch.autograd.grad(eager(point), point)[0]
        assert torch.allclose(torch.autograd.grad(compiled(point), point)[0], expected)
        assert torch.allclose(functional(point), expected)


@pytest.mark.parametrize("rule", [gw.Wasserstein(radius=0.1), gw.Sinkhorn(radius=0.1)], ids=repr)
@pytest.mark.parametrize("is_cloud", [True, False])
def test_a_cost_takes_the_place_of_a_graph(rule, is_cloud):
    rng = np.random.default_rng(0)
    points, values = torch.tensor(rng.normal(size=(30, 2))), rng.normal(size=30)
    cost = gw.PointCloud(points) if is_cloud else torch.cdist(points, points)
    given = {"cost": cost, "base_weights": rng.integers(3, size=30), "hold": np.arange(30) % 2}
    loss, losses = gw.torch.DROLoss(rule, **given), torch.tensor(values, requires_grad=True)
    expected = gw.reweight(values, rule, **given)
    (value := loss(losses)).backward()
    assert value.item() == pytest.approx(expected.objective)
    assert losses.grad.numpy() == pytest.approx(expected.weights)
    loss = copy.deepcopy(gw.torch.DROLoss(rule, cost=cost))
    for rows in 2 * torch.arange(30).split(10):
        loss(losses[rows], rows)
    assert loss.weights == pytest.approx(gw.reweight(values, rule, cost=cost).weights, abs=1e-5)


def test_a_misplaced_or_trainable_cost_is_refused():
    with pytest.raises(TypeError, match="as cost="):
        gw.torch.DROLoss(gw.Wasserstein(), gw.PointCloud([0, 1]))
    with pytest.raises(ValueError, match="cost requires a gradient"):
        gw.torch.DROLoss(gw.Wasserstein(), cost=torch.zeros(2, 2, requires_grad=True))
