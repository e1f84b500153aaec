import numpy as np
import pytest

import gwsolve as gw
from gwsolve.stress.regions.texts import Vocabulary
from tests.stress.problems import topics
from validation.planting import overlap

TOPIC, POINTS, TEXTS = topics(2000)
LOSSES = 1.0 * (np.random.default_rng(1).random(2000) < np.where(TOPIC == 3, 0.6, 0.1))


@pytest.mark.parametrize("given", ["embeddings", "text", "embeddings text"])
def test_a_hidden_topic_is_found_described_and_applied(given):
    inputs = {"embeddings": POINTS, "text": TEXTS}
    result = gw.stress_test(LOSSES, **{name: inputs[name] for name in given.split()})
    (region,) = result.regions
    assert overlap(region.mask, TOPIC == 3) > 0.85
    assert region.interval[0] < 0.6 < region.interval[1]
    assert set(TOPIC[list(region.typical_rows)]) == {3}
    assert ("refund" if "text" in given else str(region.typical_rows[0])) in region.description
    assert "the" not in region.words
    # The true rise is half of the root of 0.05 × 0.95.
    assert result.risk() - result.mean_loss == pytest.approx(0.109, abs=0.03)
    topic, points, texts = topics(500, seed=5)
    assert overlap(region.select(texts if given == "text" else points), topic == 3) > 0.85


def test_a_region_needs_no_clusters_in_the_embeddings():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(4000, 3))
    inside = np.linalg.norm(points - 0.5, axis=1) < 1
    result = gw.stress_test(rng.exponential(size=4000) * (1 + 3 * inside), embeddings=points)
    assert overlap(result.regions[0].mask, inside) > 0.6
    assert np.array_equal(result.regions[0].select(points), result.regions[0].mask)


@pytest.mark.parametrize("seed", range(3))
def test_noise_gives_no_region(seed):
    losses = np.random.default_rng(seed).standard_t(3, 2000) ** 2
    result = gw.stress_test(losses, embeddings=POINTS)
    assert (result.regions, result.risk()) == ([], result.mean_loss)


def test_rows_without_weight_are_placed_by_their_neighbours():
    region = gw.stress_test(LOSSES, embeddings=POINTS, sample_weight=np.arange(2000) % 4).regions[0]
    assert overlap(region.mask[::4], TOPIC[::4] == 3) > 0.8
    with pytest.raises(ValueError, match="width 16"):
        region.select(POINTS[:, :3])


def test_scripts_without_spaces_share_tokens():
    counts = Vocabulary.of(["我要退款", "退款失败", "पैसे वापस", "पैसे"]).counts
    assert (counts @ counts.T).diagonal(1).tolist() == [2, 0, 1]
