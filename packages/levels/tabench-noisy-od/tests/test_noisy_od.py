import numpy as np
import pytest
from tabench import RngBundle, TaskContext, Truth, affine_scenario, load_scenario, load_task
from tabench_noisy_od import NoisyOd


def test_the_noise_is_lognormal_of_mean_one():
    pairs = {(a, b): 10.0 for a in range(1, 150) for b in range(1, 150)}
    truth = Truth(affine_scenario([(1, 2, 1, 0)], pairs))

    factors = NoisyOd(cv=0.5).observe(truth, RngBundle.from_seed())["od_matrix"].trips / 10

    assert (factors.mean(), factors.std()) == pytest.approx((1, 0.5), abs=0.015)
    assert np.median(factors) == pytest.approx(1.25**-0.5, abs=0.01)


def test_ue_hands_over_the_noisy_trips_and_scores_on_the_true_ones():
    instance = load_task("ue").prepare(load_scenario("braess"), TaskContext((NoisyOd(),)))
    scorer = instance.scorer

    assert instance.problem.demand.trips[0] != 6
    assert scorer.score(scorer.accept([4, 2, 2, 2, 4])).metrics["relative_gap"] < 1e-12
