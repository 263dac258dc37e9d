"""The model and the certificate, against algebra, the linear programme and AequilibraE."""

import csv
import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from tabench import (
    InputError,
    ModelError,
    TaskContext,
    certify,
    load_scenario,
    load_task,
    recertify,
    run_experiment,
    use_threads,
)
from tabench_transit import Segments, StrategyVolumes, TransitProblem, TransitScenario, Trips, Walks
from tabench_transit.builtin import small_scenario
from tabench_transit.certificate import Certificate
from tabench_transit.examples import examples, riding
from tabench_transit.search import Search, for_each_destination

EXAMPLES = {example.name: example for example in examples(1.0)}


def solved(problem):
    return StrategyVolumes.from_rows(for_each_destination(problem, Search.assign))


def metrics(scenario, task="transit"):
    [run] = run_experiment(scenario, "transit-strategy", tasks=task, in_process=True).runs
    return run["metrics"]


def test_parallel_lines_take_24_minutes_and_split_two_to_one():
    scenario = EXAMPLES["parallel-lines"].scenario

    assert metrics(scenario)["mean_time"] == pytest.approx(24)
    assert solved(TransitProblem.of(scenario)).total(4) == pytest.approx([2, 1, 2, 1])


def test_four_lines_give_the_published_volumes_and_certify_again(tmp_path):
    [run] = run_experiment("four-lines", "transit-strategy", out=tmp_path, in_process=True).runs
    [file] = tmp_path.rglob("segment_volumes.csv")
    rows = list(csv.DictReader(file.read_text().splitlines()))

    assert run["metrics"]["mean_time"] == pytest.approx(27.75)
    arriving = {row["line"]: float(row["alightings"]) for row in rows if row["to_stop"] == "B"}
    assert arriving == pytest.approx({"1": 1 / 2, "3": 1 / 12, "4": 5 / 12})
    assert [12 * float(row["boardings"]) for row in rows] == pytest.approx([6, 6, 0, 0, 1, 5])
    assert [12 * float(row["volume"]) for row in rows] == pytest.approx([6, 6, 6, 0, 1, 5])
    [again] = recertify(tmp_path)
    assert (again["evidence"], again["differences"]) == ("witnessed", [])
    with pytest.raises(InputError, match="Totals do not show the waiting"):
        certify("four-lines", file, "transit")
    with pytest.raises(InputError, match="not for this scenario"):
        certify(
            EXAMPLES["parallel-lines"].scenario,
            file.with_name("strategy_volumes.parquet"),
            "transit",
        )


def test_the_factors_change_the_optimum():
    scenario = EXAMPLES["parallel-lines"].scenario

    # A quarter of the wait leaves the fast line alone attractive: 18 + 12/4 = 21.
    assert metrics(scenario, "transit[wait_factor=0.25]")["mean_time"] == pytest.approx(21)
    assert metrics(scenario, "transit[wait_factor=0.5]")["mean_time"] == pytest.approx(22)
    # Changing saves 27.75 against 31 on the direct line, which a penalty of 10 outweighs.
    assert metrics("four-lines", "transit[boarding_penalty=10]")["mean_time"] == pytest.approx(41)


@pytest.mark.parametrize(
    ("name", "fault", "gap"),
    [
        ("parallel-lines", "best single line", 27 / 24 - 1),
        ("parallel-lines", "fastest ride", 30 / 24 - 1),
        ("parallel-lines", "even split", (19.5 + 6) / 24 - 1),
        ("four-lines", "direct line", 31 / 27.75 - 1),
        # 5e-7 passengers on a line that comes every 1e8 minutes imply a wait of 50.
        ("rare-line", "a tiny volume skips its wait", (10 + 50) / 15 - 1),
    ],
)
def test_poor_strategies_get_their_true_gap(name, fault, gap):
    run = certify(EXAMPLES[name].scenario, EXAMPLES[name].bad[fault], "transit")

    assert run["metrics"]["relative_gap"] == pytest.approx(gap, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "fault", "reason"),
    [
        ("parallel-lines", "lost passengers", "0.3 vanish at stop A"),
        ("parallel-lines", "negative volume", "is -1"),
        ("two-destinations", "pooled", "for stop B"),
        ("two-destinations", "swapped", "for stop B"),
    ],
)
def test_volumes_that_do_not_carry_the_trips_are_refused(name, fault, reason):
    run = certify(EXAMPLES[name].scenario, EXAMPLES[name].bad[fault], "transit")

    assert (run["evidence"], run["metrics"]["relative_gap"]) == ("infeasible", None)
    assert reason in run["reason"]


def test_destinations_do_not_share_their_wait():
    fork = EXAMPLES["two-destinations"]

    # Pooled, the two passengers would wait 10 minutes between them.
    assert certify(fork.scenario, fork.good, "transit")["metrics"]["mean_wait"] == 10
    with pytest.raises(InputError, match="each destination needs its own row"):
        certify(fork.scenario, fork.good.sum(axis=0), "transit")


def test_neither_repeated_arcs_nor_the_tolerance_buy_gap():
    scenario = EXAMPLES["parallel-lines"].scenario
    halves = StrategyVolumes(np.array([0, 3]), np.array([0, 0, 2]), np.array([1.5, 1.5, 3]))
    shrunk = (1 - 4e-7) * riding(scenario, {(0, 0): 2, (1, 1): 1})

    assert certify(scenario, halves, "transit")["metrics"]["mean_time"] == pytest.approx(27)
    assert certify(scenario, shrunk, "transit")["metrics"]["relative_gap"] >= 3.9e-7


@pytest.mark.parametrize(
    "output",
    [
        None,
        [[1, 2], [3]],
        StrategyVolumes([0, 1], [4], [1.0]),
        StrategyVolumes([0, 1], [-1], [1.0]),
        StrategyVolumes([0, 2], [0], [1.0]),
        StrategyVolumes([0, 1], [0.5], [1.0]),
    ],
)
def test_malformed_outputs_reach_no_kernel(output):
    scorer = load_task("transit").prepare(EXAMPLES["parallel-lines"].scenario, TaskContext()).scorer

    with pytest.raises(ModelError):
        scorer.accept(output)


def test_the_optimum_needs_its_proof():
    example = EXAMPLES["parallel-lines"]
    proves, arcs = Certificate(TransitProblem.of(example.scenario)).proves, np.arange(4, dtype="i4")
    best, single = example.good[0], example.bad["best single line"][0]

    assert proves(0, np.array([24.0, 0, 21, 18]), arcs, best)
    assert not proves(0, np.array([27.0, 0, 21, 18]), arcs, single)  # The fast line would pay.
    assert not proves(0, np.array([27.0, 0, 21, 27]), arcs, single)  # Its label is too high.
    assert not proves(0, np.array([23.0, 0, 21, 18]), arcs, best)  # Nothing is that quick.


def test_a_faulty_search_cannot_set_the_optimum(monkeypatch):
    assign = Search.assign

    def overstated(search, destination):
        result = assign(search, destination)
        search.labels *= 1.001
        return result

    monkeypatch.setattr(Search, "assign", overstated)
    with pytest.raises(RuntimeError, match="could not be proven"):
        Certificate(TransitProblem.of(load_scenario("four-lines")))


def tangle(seed):
    """A network full of ties, zero times and loops, in which a ring of walks serves all trips."""
    rng, n = np.random.default_rng(seed), 8
    calls, size = rng.integers(n + 1, size=(7, 5)), 28  # Stop n is a zone.
    ring, extra = np.arange(n), rng.integers(n + 1, size=(2, 5))
    start, end = np.divmod(rng.choice((n + 1) ** 2, 14, replace=False), n + 1)
    return TransitScenario(
        stop_ids=np.arange(n + 1),
        is_zone=np.arange(n + 1) == n,
        change_time=rng.choice([0, 0, 0, 2, np.inf], n + 1),
        segments=Segments(
            line=np.arange(7).repeat(4),
            start=calls[:, :-1].ravel(),
            end=calls[:, 1:].ravel(),
            time=rng.integers(4, size=size),
            dwell=rng.integers(2, size=size),
            headway=rng.choice([1, 2, 4, 4, np.inf], size),
            may_alight=rng.random(size) < 0.9,
        ),
        walks=Walks(
            start=np.r_[ring, extra[0], extra[1], n, 0],
            end=np.r_[np.roll(ring, 1), extra[1], extra[0], 0, n],
            time=np.r_[np.full(n, 9), np.tile(rng.choice([0, 0, 3], 5), 2), 1, 1],
        ),
        trips=Trips(start=start, end=end, count=rng.integers(1, 9, size=14)),
    )


def least_by_lp(problem, destination):
    m, n, (origins, trips) = problem.tail.size, problem.n_nodes, problem.demand(destination)
    nodes, waits = sparse.eye_array(n, format="csr"), np.isfinite(problem.frequency)
    supply = np.bincount(origins, trips, n)
    supply[problem.destinations[destination]] -= trips.sum()
    capacity = sparse.diags_array(problem.frequency[waits]) @ nodes[problem.tail[waits]]
    return linprog(
        np.r_[problem.time, np.ones(n)],
        A_ub=sparse.hstack([sparse.eye_array(m, format="csr")[waits], -capacity]),
        b_ub=np.zeros(waits.sum()),
        A_eq=sparse.hstack([(nodes[problem.tail] - nodes[problem.head]).T, 0 * nodes]),
        b_eq=supply,
    ).fun


@pytest.mark.parametrize("seed", range(25))
def test_random_networks_agree_with_the_linear_programme(seed):
    task = load_task(f"transit[wait_factor={0.5 + seed % 2 / 2},boarding_penalty={seed % 3 // 2}]")
    instance = task.prepare(tangle(seed), TaskContext())
    problem, scorer = instance.problem, instance.scorer
    least = [least_by_lp(problem, d) for d in range(problem.destinations.size)]

    score = scorer.score(scorer.accept(solved(problem)))

    assert Certificate(problem).least == pytest.approx(least, rel=1e-9)
    assert score.metrics["total_time"] == pytest.approx(sum(least), rel=1e-9)
    assert score.metrics["relative_gap"] < 1e-13


def test_a_city_agrees_with_aequilibrae():
    import pandas as pd
    from aequilibrae.matrix import AequilibraeMatrix
    from aequilibrae.routing.cython.demand import assignment_demand
    from aequilibrae.routing.cython.public_transport import HyperpathGenerating

    city = load_scenario("transit-city[size=9]")
    noise = np.random.default_rng(0).random(city.segments.time.size) / 100  # No ties.
    city = replace(city, segments=replace(city.segments, time=city.segments.time + noise))
    problem, origins = TransitProblem.of(city), np.flatnonzero(city.is_zone)
    trips = np.zeros((origins.size, origins.size))
    trips[city.trips.start - origins[0], city.trips.end - origins[0]] = city.trips.count
    matrix = AequilibraeMatrix(index=origins)
    matrix["trips"] = trips
    arcs = {"tail": problem.tail, "head": problem.head, "trav_time": problem.time}
    peer = HyperpathGenerating(
        pd.DataFrame(arcs | {"freq": problem.frequency}),
        o_vert_ids=origins,
        d_vert_ids=problem.destinations.astype(np.int64),
        nodes_to_indices=np.arange(problem.n_nodes),
    )
    peer.assign(assignment_demand(matrix, origins, transpose=True), threads=1)

    assert solved(problem).total(problem.tail.size) == pytest.approx(
        peer._edges["volume"], abs=1e-8
    )


def test_threads_do_not_change_the_volumes():
    problem = TransitProblem.of(load_scenario("transit-city[size=9]"))
    alone = solved(problem)
    with use_threads(3):
        together = solved(problem)

    assert (alone.arcs == together.arcs).all()
    assert (alone.volumes == together.volumes).all()


def test_the_hash_covers_the_numbers():
    four = load_scenario("four-lines")
    changed = [
        replace(four, change_time=1),
        replace(four, segments=replace(four.segments, dwell=1)),
        replace(four, trips=replace(four.trips, count=2)),
        *(load_scenario(f"transit-city[size=4,seed={seed}]") for seed in (0, 1)),
    ]

    assert len({four.hash, *(scenario.hash for scenario in changed)}) == 6
    assert pickle.loads(pickle.dumps(four)).hash == four.hash


def test_meaningless_problems_are_refused_by_name():
    apart = small_scenario([("1", "A", "B", 1, 5), ("2", "C", "B", 1, 5)], B=1, C=7)

    with pytest.raises(InputError, match="serves 7 trips, from stop A to C"):
        metrics(apart)
    with pytest.raises(InputError, match="no trips"):
        metrics(small_scenario([("1", "A", "B", 1, 5)], A=1))
    for factor in ("wait_factor=0", "boarding_penalty=-1"):
        with pytest.raises(InputError, match=factor):
            load_task(f"transit[{factor}]")
