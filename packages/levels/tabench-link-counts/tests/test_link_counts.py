import numpy as np
import pytest
from tabench import InputError, RngBundle, TaskContext, load_scenario
from tabench_estimation import TruthFactors
from tabench_link_counts import LinkCounts


def counts(**factors):
    factory = TruthFactors(perturbation=0, periods=1000)
    truth = factory.draw_truth(load_scenario("tworoute"), TaskContext())
    return LinkCounts(**factors).observe(truth, RngBundle.from_seed())["link_counts"]


@pytest.mark.parametrize(
    ("noise", "covariance"),
    [
        ("routes", [[2.5, 2.5], [2.5, 2.5]]),
        ("independent", [[2.5, 0], [0, 2.5]]),
        ("exact", [[0, 0], [0, 0]]),
    ],
)
def test_two_links_in_series(noise, covariance):
    found = counts(links=(1, 2), noise=noise)

    assert found.values.shape == (1000, 2)
    assert found.mean == pytest.approx(2.5, abs=0.15)
    assert np.cov(found.values.T) == pytest.approx(np.array(covariance), abs=0.3)


def test_placement():
    assert counts(placement="busiest", coverage=0.5).sensors.tolist() == [0, 1]
    with pytest.raises(InputError, match="no link"):
        counts(links=(9,))
    with pytest.raises(InputError, match="no sensor on this network is blind"):
        counts(placement="blind")
