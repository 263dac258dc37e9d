"""Flow tables: what is written, and what users bring."""

import csv

import numpy as np
import pytest
from tabench import (
    Demand,
    InputError,
    Network,
    Scenario,
    affine_scenario,
    read_link_flows,
    write_link_flows,
)

# Links 1 and 3 are parallel.
ROADS = affine_scenario([(1, 2, 1, 1), (2, 3, 1, 1), (1, 2, 2, 1)], {(1, 3): 3})
FLOWS = [1200.5, 3000, 1799.5]
HEADER = "link_id,from_node,to_node,flow\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "f.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_link_flows(tmp_path / "f.csv", ROADS).tolist()

    return read


def chain(nodes, link_ids=None):
    network = Network.from_links(
        nodes[:-1],
        nodes[1:],
        zones=nodes[:2],
        link_ids=link_ids,
        **dict.fromkeys(("free_flow_time", "capacity", "alpha", "beta"), 1.0),
    )
    return Scenario(network=network, demand=Demand.from_matrix(network.zone_ids, np.eye(2, k=1)))


def test_the_written_file(tmp_path):
    write_link_flows(tmp_path / "link_flows.csv", ROADS.network, FLOWS, [0.1, 2.5, 1 / 3])

    assert (tmp_path / "link_flows.csv").read_text().splitlines() == [
        "link_id,from_node,to_node,flow,cost",
        "1,1,2,1200.5,0.1",
        "2,2,3,3000,2.5",
        "3,1,2,1799.5,0.3333333333333333",
    ]
    assert read_link_flows(tmp_path, ROADS).tolist() == FLOWS


def test_every_bit_survives_writing_and_shuffling(tmp_path):
    rng, path = np.random.default_rng(1), tmp_path / "f.csv"
    scenario = chain(rng.permutation(501) - 20)
    flows = rng.normal(size=500) * 10.0 ** rng.integers(-300, 300, 500)
    flows[:3] = np.nan, np.inf, 5e-324
    write_link_flows(path, scenario.network, flows, flows)
    header, *rows = path.read_text().splitlines()
    path.write_text("\n".join([header, *rng.permutation(rows)]))

    np.testing.assert_array_equal(read_link_flows(path, scenario), flows)


def test_ids_never_become_formulas_and_read_back(tmp_path):
    ids = ["=1+1", "'=1+1", "+a", "-b", "@c", " =d", 'say "e", f', "g\nh", "007", "7", "Straße"]
    scenario, flows = chain([*ids, "end"], ids), np.arange(len(ids))
    write_link_flows(tmp_path / "f.csv", scenario.network, flows, flows)

    with (tmp_path / "f.csv").open(encoding="utf-8", newline="") as stream:
        assert not [cell for row in csv.reader(stream) for cell in row if cell.strip()[0] in "=+-@"]
    np.testing.assert_array_equal(read_link_flows(tmp_path / "f.csv", scenario), flows)


@pytest.mark.parametrize(
    "text",
    [
        "link_id,flow\n3,1799.5\n1,1200.5\n2,3000",
        "from,to,volume\n1,2,1200.5\n2,3,3000\n1,2,1799.5\n",
        "\ufeffMy flows, 2020\r\n\r\nLink ID;FLOW\r\n1;1200,5\r\n;\r\n2;3000\r\n3;1799,5\r\n",
        "LinkID;Flow\r1;1.200,5\r2;3.000\r3;1 799,5\r",
        'link_id,flow\n1,"1,200.5"\n2,"3,000"\n3,"1,799.5"\n',
        "From \tTo \tVolume \n1 \t2 \t1200.5 \n2\t3\t3e3\n1\t2\t1799.5\n",
        "link_id   flow\n  1   1200.5\n  2   3000 \n  3   1799.5\n",
        ',link_id,flow,note,\n0,1.0,1200.5\n1,2.0,3000,"a, b",\n2,3.0,1799.5,c\n',
    ],
)
def test_files_as_people_save_them(read, text):
    assert read(text) == FLOWS


def test_other_columns_settle_what_a_mark_means(read):
    assert read("link_id;flow;cost\n1;1.200;0,5\n2;3.000;1\n3;800;2\n") == [1200, 3000, 800]
    assert read("link_id;flow;cost\n1;1,200;0,5\n2;3,000;1\n3;800;2\n") == [1.2, 3, 800]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (HEADER + "1,1,2,1\n\n9,2,3,1\n", 4, "no link '9'"),
        (HEADER + "1,1,2,1\n2,2,3,1\n1,1,2,1\n", 4, "link 1 .* twice"),
        (HEADER + "1,1,2,1\n3,1,2,1\n", 3, "missing is link 2"),
        (HEADER + "1,1,2,1\n2,1,2,1\n3,2,3,1\n", 3, "link 2 .* starts at node 1"),
        (HEADER + "1,1,2,1\n2,2,3,n/a\n3,1,2,1\n", 3, "'n/a', not a number"),
        (HEADER + "1,1,2,1\n2,2,3\n3,1,2,1\n", 3, "flow is empty"),
        (HEADER + "1,1,2,1,5\n", 2, "5 cells"),
        ("from,to,flow\n1,2,1\n3,2,1\n", 3, "no link 3 -> 2"),
        ("from,to,flow\n1,2,1\n1,2,1\n2,3,1\n1,2,1\n", 5, "twice"),
        ("link_id;flow\n1;5\n2;1,200\n3;5\n", 3, "could be 1.2 or 1200"),
        ("link_id,flow,volume\n1,1,2\n", None, "could be the flows: flow, volume"),
        (HEADER.encode("utf-16"), 1, "UTF-8"),
        (HEADER, None, "0 of the network's 3"),
        ("1\n2\n3\n", None, "no installed plugin"),
        ("", None, "empty"),
    ],
)
def test_bad_files_are_refused_by_line(read, text, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read(text)

    assert (caught.value.file.name, caught.value.line) == ("f.csv", line)
