"""The cities. Tests that need their files read them from TABENCH_MIRROR."""

import os
import pickle

import numpy as np
import pytest
from tabench import (
    Budget,
    ExcludedError,
    InputError,
    certify,
    installed,
    load_scenario,
    load_source,
    run_experiment,
)
from tabench_xu2024.cities import CATALOGUE
from tabench_xu2024.files import read_demand, read_network

needs_data = pytest.mark.skipif(
    not os.environ.get("TABENCH_MIRROR"), reason="TABENCH_MIRROR is not set"
)
EXCLUDED = ["xu2024-washington", "xu2024-pittsburgh", "xu2024-phoenix"]
# The gaps of the authors' flows, computed independently.
GAPS = {"xu2024-sanfrancisco": 1.265e-3, "xu2024-seattle": 9.179e-4}


def test_seventeen_cities_are_installed_with_their_defect():
    names = {name for name in installed("scenarios") if name.startswith("xu2024-")}
    assert names == {f"xu2024-{name}" for name in CATALOGUE["cities"]}
    sources = [load_source(name) for name in names - set(EXCLUDED)]
    assert len(sources) == 17
    for source in sources:
        assert pickle.loads(pickle.dumps(source)) == source
        assert "wrong-centroids" in [defect.code for defect in source.catalogued()[0].defects]
        assert source.member("flows").mirror_path.endswith("results/assignment_result.csv")


@pytest.mark.parametrize("name", EXCLUDED)
def test_an_exclusion_says_why(name):
    for action in (load_source(name).build, load_source(name).fetch):
        with pytest.raises(ExcludedError, match="lack some of them"):
            action()


def test_files_of_another_shape_are_refused(tmp_path):
    matrix, links = tmp_path / "od.aem", tmp_path / "network.csv"
    data = bytes(10) + (2).to_bytes(4, "little") + bytes(238)
    data += np.array([7, 9], "<i8").tobytes() + np.array([0, 5, 3, 0], "<f8").tobytes()
    matrix.write_bytes(data)
    demand = read_demand(matrix)
    assert (demand.zone_ids.tolist(), demand.matrix().tolist()) == ([7, 9], [[0, 5], [3, 0]])

    matrix.write_bytes(data + data)
    with pytest.raises(InputError, match="not one matrix of 2 zones"):
        read_demand(matrix)
    links.write_text(
        ",a_node,b_node,capacity,free_flow_time,a,b,direction,link_id\n0,7,9,1,1,1,1,0,1"
    )
    with pytest.raises(InputError, match="line 2: this link does not run from a_node"):
        read_network(links, demand)


@needs_data
@pytest.mark.parametrize("name", GAPS)
def test_sizes_are_as_published(name):
    facts, published = load_scenario(name).facts(), load_source(name).catalogued()[1]
    assert {key: facts[key] for key in published} == pytest.approx(published)


@needs_data
@pytest.mark.parametrize("name", GAPS)
def test_the_authors_flows_have_their_known_gap_and_are_not_the_reference(name):
    source = load_source(name)
    source.fetch()
    assert source.published(source.build(), "ue") is None
    for flows in (source.loose_flows(), source.member("flows").path):
        run = certify(name, flows)
        assert run["evidence"] == "bounded"
        assert run["metrics"]["relative_gap"] == pytest.approx(GAPS[name], rel=4e-4)
        assert run["metrics"]["flow_rmse"] > 1


@needs_data
@pytest.mark.parametrize("name", GAPS)
def test_itapas_solves_it(name):
    budget = Budget(iterations=200, target_gap=1e-10)
    [run] = run_experiment(name, "itapas", budget, in_process=True).runs
    assert run["evidence"] == "witnessed"
    assert run["metrics"]["relative_gap"] <= 1e-10
