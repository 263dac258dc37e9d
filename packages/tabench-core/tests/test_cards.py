"""Scenario cards."""

import pytest
from tabench import Budget, InputError, load_scenario

TOWN = """\
name: town
family: towns
citation: A survey
link_defaults: {alpha: 0.15, beta: 4, capacity: 100}
centroids: [1]
links:
  - {from: 1, to: 10, free_flow_time: 1e-3}
  - {from: 10, to: 2, free_flow_time: 10, toll: 50, length: 2}
  - {from: 10, to: 2, free_flow_time: 20, alpha: 1, beta: 1}
trips:
  - {from: 1, to: 2, trips: 1e2}
costs: {toll_weight: 0.1}
units: {time: min}
"""
BOMB = "a0: &a0 [x, x, x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 10)}]\n" for i in range(20)
)


@pytest.fixture
def card(tmp_path):
    def card(text, name="card.yaml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return load_scenario(str(tmp_path / name))

    card(TOWN, "town.yaml")
    return card


def test_an_inline_card(card):
    town = card(TOWN)

    assert town.link_cost([0, 100, 100]) == pytest.approx([0.001, 10 * 1.15 + 5, 40])
    assert town.network.node_ids.tolist() == [1, 2, 10]
    assert town.network.through.tolist() == [False, True, True]
    assert town.demand.matrix().tolist() == [[0, 100], [0, 0]]
    assert (town.name, town.units.time) == ("town", "min")


def test_a_derived_card_changes_what_it_names_and_keeps_its_lineage(card):
    derived = card(
        """\
base: ../town.yaml
citation: [Ours]
default_budget: {iterations: 7}
costs: {distance_weight: 1}
demand_scale: 1.5
edits:
  - {all: true, beta: 2}
  - {id: 1, remove: true}
  - {id: 3, from: 10, to: 2, preload: 100}
""",
        "deeper/derived.yml",
    )

    assert derived.network.link_ids.tolist() == [2, 3]
    assert derived.link_cost([200, 100]) == pytest.approx([10 * 1.6 + 5 + 2, 20 * 5])
    assert derived.demand.trips.tolist() == [150]
    assert (derived.name, derived.info.family) == ("derived", "towns")
    assert derived.info.citations == ("A survey", "Ours")
    assert derived.info.default_budget == Budget(iterations=7)


def test_only_numbers_change_the_hash(card):
    braess = load_scenario("braess")

    assert card("base: braess\nname: other").hash == braess.hash
    assert card("base: braess\nedits: [{from: 3, to: 4, toll: 1}]").hash != braess.hash


def test_the_conical_law_doubles_the_time_at_capacity(card):
    conical = card("base: town.yaml\ncosts: {law: conical}\nedits: [{all: true, alpha: 4}]")

    assert conical.link_cost([100] * 3) == pytest.approx([0.002, 25, 40])


def test_ids_stay_as_typed_and_anchors_merge(card):
    network = card("""\
links:
  - &road {from: no, to: 010, free_flow_time: 1, capacity: 1, alpha: 0, beta: 0}
  - {<<: *road, from: 010, to: 1:30, id: ramp}
trips: [{from: no, to: 1:30, trips: 1}]
""").network

    assert network.link_name(1) == "link ramp (010 -> 1:30)"
    assert network.zone_ids.tolist() == ["1:30", "no"]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("base: braess\nname: a\nbase: tworoute", 3, "'base' is on line 1 too"),
        ("base: braess\ndemand_scal: 2", 2, "Did you mean 'demand_scale'"),
        ("base: braess\ncosts:\n  law: bpr\n  tol_weight: 2", 4, "Did you mean 'toll_weight'"),
        ("base: braess\ndefault_budget: {iteration: 2}", 2, "Did you mean 'iterations'"),
        ("base: braess\ndemand_scale: -1", 2, "demand_scale cannot be '-1'"),
        ("base: braess\ndemand_scale: 1e308", 2, "inf trips"),
        ("base: braess\nfamily: mine", 2, "cannot leave"),
        ("base: braess\ntrips: []", 2, "cannot have 'trips'"),
        ("name: a\nbase: braes", 2, "Did you mean 'braess'"),
        ("name: a\nbase: gone.yaml", 2, "gone.yaml: there is no such file"),
        ("name: a\nbase: card.yaml", 2, "card.yaml -> card.yaml"),
        ("base: braess\ncosts: {law: conical}", 2, "above 1 for the conical law"),
        ("base: braess\nedits:\n- {id: 1, toll: 1}\n- {id: 9, toll: 1}", 4, "no link 9"),
        ("base: braess\nedits:\n- {id: 1, toll: .nan}", 3, "toll cannot be"),
        ("base: braess\nedits:\n- {id: 1, capacity: 0}", 3, "remove: true"),
        ("base: braess\nedits:\n- {id: 1}", 3, "either set numbers"),
        ("base: braess\nedits:\n- {from: 1, toll: 1}", 3, "which link"),
        ("base: braess\nedits:\n- {id: 1, from: 3, to: 4, toll: 1}", 3, "does not lead"),
        ("base: braess\nedits:\n- {all: true, remove: true}", 2, "0 links"),
        ("base: town.yaml\nedits:\n- {from: 10, to: 2, toll: 1}", 3, "links 2, 3"),
        (TOWN.replace("toll: 50", "capacity: 0"), 8, "capacity 0"),
        (TOWN.replace("toll: 50", "id: 1"), 8, "link id 1 occurs twice"),
        (TOWN.replace("toll: 50", "tol: 1"), 8, "Did you mean 'toll'"),
        (TOWN.replace("alpha: 0.15, ", ""), 7, "no alpha"),
        (TOWN.replace("to: 2, trips", "to: 3, trips"), 11, "no node 3"),
        (TOWN.replace("1e2}", "1}\n  - {from: 1, to: 2, trips: 0}"), 12, "twice"),
        ("name: a", 1, "either 'base'"),
        ("- base", 1, "keys with values"),
        ("# nothing", 1, "empty"),
        ("costs:\n\tlaw: bpr", 2, "Line 2 has a tab"),
        ("base: braess\n---\nbase: braess", 3, "second document"),
        ("name: !!python/name:os.getcwd", 1, "not allowed"),
        ("edits: &a [*a]", 1, "refers to itself"),
        pytest.param("name: " + "[" * 50 + "]" * 50, 1, "nested", id="nested"),
        pytest.param(BOMB, 7, "aliases", id="bomb"),
    ],
)
def test_bad_cards_are_refused_by_line(card, text, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        card(text)

    assert (caught.value.file.name, caught.value.line) == ("card.yaml", line)


def test_a_chain_of_bases_has_a_limit(card, tmp_path):
    for depth in range(25):
        (tmp_path / f"{depth}.yaml").write_text(f"base: {depth + 1}.yaml")

    with pytest.raises(InputError, match="more than 20 cards"):
        card("base: 0.yaml")


@pytest.mark.usefixtures("card")
def test_factors_are_not_dropped_silently(tmp_path):
    with pytest.raises(InputError, match="no factors"):
        load_scenario("town.yaml[demand_scale=2]", folder=tmp_path)
