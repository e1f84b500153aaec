from functools import partial

import numpy as np
import pytest

from gwsolve.linear import losses

LOSSES = [*losses.MARGIN_LOSSES.values(), losses.squared_error, partial(losses.huber_loss, 0.7)]


@pytest.mark.parametrize("loss", LOSSES)
def test_slopes_are_derivatives(loss):
    scores, y = np.random.default_rng(0).normal(0, 2, 200), np.resize([-1.0, 1.0], 200)
    rise = loss(scores + 1e-6, y).losses - loss(scores - 1e-6, y).losses
    assert loss(scores, y).slopes == pytest.approx(rise / 2e-6, abs=1e-5)


def test_two_class_multinomial_is_the_log_loss():
    scores, codes = np.linspace(-30, 30, 20), np.arange(20) % 2
    binary = losses.log_loss(scores, 2.0 * codes - 1)
    terms = losses.multinomial_loss(np.column_stack([np.zeros(20), scores]), codes)
    assert terms.losses == pytest.approx(binary.losses)
    assert terms.slopes[:, 1] == pytest.approx(binary.slopes)
