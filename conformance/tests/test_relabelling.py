"""A relabelled road scenario is the same problem."""

from dataclasses import dataclass, fields

import numpy as np
import pytest
from tabench import RngBundle, Scenario, ShortestPaths, load_scenario, load_task


@pytest.mark.parametrize("seed", range(5))
def test_the_known_answer_follows_its_links(seed):
    for example in load_task("ue").examples():
        other = example.scenario.relabelled(RngBundle.from_seed(seed))
        old = np.array([int(name[1:]) for name in other.network.link_ids])
        assert (old != np.arange(old.size)).all()
        flows = np.array(example.good, float)[old]
        costs = other.link_cost(flows)
        assert (costs == example.scenario.link_cost(example.good)[old]).all()
        # Wardrop's principle: the flows cost as much as the cheapest routes do.
        assert costs @ flows == pytest.approx(ShortestPaths(other).least_cost(costs), rel=1e-12)


def test_a_subclass_with_more_fields_is_not_shuffled():
    @dataclass(frozen=True, eq=False, kw_only=True)
    class Tolled(Scenario):
        caps: tuple

    braess = load_scenario("braess")
    tolled = Tolled(caps=(1,) * 5, **{f.name: getattr(braess, f.name) for f in fields(braess)})
    assert tolled.relabelled(RngBundle.from_seed()) is None
