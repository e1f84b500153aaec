from decimal import Decimal, localcontext

import numpy as np
import pytest

import gwsolve as gw


def exact_divergence(weights, base, power):
    with localcontext(prec=400):
        p, q = ([Decimal(x) / sum(map(Decimal, v)) for x in v] for v in (weights, base))
        pairs, k = [(a, a / b) for a, b in zip(p, q, strict=True) if a], Decimal(power)
        if k == 1:
            return float(sum(a * ratio.ln() for a, ratio in pairs))
        return float((sum(a * ratio ** (k - 1) for a, ratio in pairs) - 1) / (k * (k - 1)))


@pytest.mark.parametrize("power", [1, 1.00001, 1.5, 2, 8])
@pytest.mark.parametrize("top", [0.2, 1e-14, 1e-40])
@pytest.mark.parametrize(
    "strength", [{"radius": 0.5}, {"radius": 2e-9}, {"penalty": 3}, {}], ids=str
)
def test_the_divergence_is_that_of_the_weights(power, top, strength):
    base = [0.1, 0.9, top]
    rule = gw.KL(**strength) if power == 1 else gw.CressieRead(power, **strength)
    result = gw.reweight([0, 1, 2], rule, base_weights=base)
    measured = exact_divergence(result.weights, base, power)
    assert result.divergence == pytest.approx(measured, rel=1e-5, abs=0)
    if result.penalty and "radius" in strength:
        assert measured == pytest.approx(strength["radius"], rel=1e-5, abs=0)
    if not strength:
        assert result.ess == pytest.approx(0.5)


def test_chi_square_spends_the_rest_of_its_radius_on_a_nearly_weightless_top():
    base = np.array([0.1, 0.9, 1e-40])
    result = gw.reweight([0, 1, 2], gw.ChiSquare(radius=0.5), base_weights=base)
    assert result.weights == pytest.approx([0, 1, np.sqrt((0.5 - 1 / 9) * 1e-40)], rel=1e-9, abs=0)
