import pytest
from tabench import load_scenario, load_source

NAME = "{{ cookiecutter.name }}"


def test_the_published_flows_equalise_the_costs():
    spec = f"{NAME}[roads=2,trips=6000]"
    scenario = load_scenario(spec)

    flows = load_source(spec).published(scenario, "ue")

    # Both roads carry twice their capacity: 10 * (1 + 0.15 * 2**4) = 34.
    assert flows == pytest.approx([2000, 4000])
    assert scenario.link_cost(flows) == pytest.approx([34, 34])


def test_factors_change_the_hash():
    assert load_scenario(NAME).hash != load_scenario(f"{NAME}[roads=4]").hash
