import numpy as np
import pytest
from tabench import RngBundle, TaskContext, load_scenario
from tabench_estimation import TruthFactors
from tabench_link_counts import LinkCounts
from tabench_trajectories import SampledTrajectories


def observed(**factors):
    """Return the sample, its vehicles [period, link], all vehicles, and the true demand."""
    factory, rng = TruthFactors(perturbation=0, periods=1000), RngBundle.from_seed()
    truth = factory.draw_truth(load_scenario("braess"), TaskContext())
    sample = SampledTrajectories(**factors).observe(truth, rng)["trajectories"]
    row, seen = np.repeat(range(sample.trips.size), np.diff(sample.start)), np.zeros((1000, 5))
    np.add.at(seen, (sample.period[row], sample.link), sample.trips[row])
    counts = LinkCounts(coverage=1).observe(truth, rng)["link_counts"].values
    return sample, seen, counts, truth.scenario.demand


def test_all_trajectories_add_up_to_the_counts():
    sample, seen, counts, demand = observed(penetration=1)

    assert np.array_equal(seen, counts)
    assert np.array_equal(sample.by_cell(demand)[:, 0], counts[:, 0] + counts[:, 1])


def test_trips_and_links_are_kept_by_chance():
    sample, seen, counts, _ = observed(penetration=0.5, dropout=0.4)

    assert (seen <= counts).all()
    assert sample.trips.sum() / 6000 == pytest.approx(0.5, abs=0.03)
    assert seen.sum() / counts.sum() == pytest.approx(0.3, abs=0.02)
