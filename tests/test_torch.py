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
        ((torch.tensor([1, torch.nan]), [0, 1]), "position 1"),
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
