"""The trace, on a scorer whose outputs are their own gaps and a clock that the test moves."""

from contextlib import suppress
from itertools import count
from types import SimpleNamespace

import pytest
from tabench import (
    Budget,
    CallableAdapter,
    Capabilities,
    InputError,
    ModelError,
    RngBundle,
    RunEnded,
    Score,
    Scorer,
    Trace,
    validated,
)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr("tabench.contracts.trace.untimed._total", 0.0)
    monkeypatch.setattr(
        "tabench.contracts.clock.time", SimpleNamespace(perf_counter=lambda: clock.seconds)
    )
    return clock


@pytest.fixture
def new_trace(clock):
    class SlowScorer(Scorer):
        def accept(self, output):
            return {"gap": output, "witness": None}

        def attach(self, output, witness):
            return output | {"witness": witness}

        def score(self, output):
            clock.seconds += 1000
            return Score({"gap": output["gap"]}, "quick", "refused" if output["gap"] < 0 else None)

        def score_final(self, output):
            reason = "forged" if output["witness"] == "forged" else self.score(output).reason
            return Score({"gap": output["gap"]}, "final", reason)

        write = read = None

    return lambda **limits: Trace(SlowScorer(), "gap", Budget(**limits))


def scored(trace):
    return [point.work["iterations"] for point in trace.checkpoints]


def test_an_audited_score_is_fully_checked_when_it_enters_a_new_decade(new_trace, monkeypatch):
    trace, scorer = new_trace(iterations=9), SimpleNamespace()
    scorer.accept = lambda gap: {"gap": gap}
    scorer.attach = lambda state, witness: state | {"reason": witness}
    scorer.score = lambda state: Score(state, "audited")
    scorer.score_final = lambda state: Score(state, "final", state["reason"])
    monkeypatch.setattr(trace, "_scorer", scorer)

    for gap, witness in [(0.5, None), (0.2, None), (0.0, "forged"), (0.03, None), (0.02, None)]:
        trace.record(gap, witness=lambda witness=witness: witness)

    verdicts = [point.score.reason or point.score.evidence for point in trace.checkpoints]
    assert verdicts == ["final", "audited", "forged", "final", "audited"]


def test_checkpoints_are_geometric_and_end_with_the_last_state(new_trace):
    trace = new_trace(iterations=50)
    for k in trace.iterations():
        trace.record(1 / k)
    assert trace.finish()["gap"] == 1 / 50
    # Each is the first whole number that is at least 1.2 times the one before.
    assert scored(trace) == [1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 18, 22, 27, 33, 40, 48, 50]
    assert [point.score.evidence for point in trace.checkpoints[-2:]] == ["quick", "final"]
    assert trace.stop == "iterations"


def test_a_claim_in_a_new_decade_adds_a_checkpoint(new_trace):
    trace = new_trace(iterations=14)
    claims = {7: 0.5, 9: 0.2, 11: float("nan"), 13: 0.05}
    for k in trace.iterations():
        trace.record(1.0, gap=claims.get(k))
    assert scored(trace) == [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 13]
    assert trace.checkpoints[-1].self_gap == 0.05


@pytest.mark.parametrize("polite", [True, False])
@pytest.mark.parametrize(
    ("axis", "limit"),
    [("iterations", 7), ("sp_calls", 14), ("sp_calls", 15), ("engine_evals", 23), ("seconds", 30)],
)
def test_every_axis_ends_a_run_and_late_states_do_not_count(new_trace, clock, axis, limit, polite):
    trace = new_trace(**{axis: limit})
    with suppress(RunEnded):
        for k in trace.iterations() if polite else count(1):
            trace.meter(sp_calls=2, engine_evals=3)
            clock.seconds += 4
            trace.record(1 / k, witness=lambda k=k: k)
    if trace.work()[axis] > limit:
        with pytest.raises(RunEnded):
            trace.record(0.0)
    assert trace.finish() == {"gap": 1 / 7, "witness": 7}
    work = {"iterations": 7, "sp_calls": 14, "engine_evals": 21, "seconds": 28}
    assert (trace.stop, trace.checkpoints[-1].work) == (axis, work)


def test_except_exception_does_not_keep_a_run_alive():
    assert not issubclass(RunEnded, Exception)


def test_only_a_certified_gap_meets_the_target(new_trace):
    trace = new_trace(iterations=100, target_gap=0.01)
    for k in trace.iterations():
        output = {3: -1.0, 5: 0.001, 31: 0.01}.get(k, 0.9)
        trace.record(output, gap=1e-15, witness=lambda k=k: "forged" if k == 5 else k)
    for late in (lambda: trace.record(0.0), lambda: trace.meter(sp_calls=1)):
        with pytest.raises(RunEnded):
            late()
    assert (trace.stop, trace.finish()) == ("target_gap", {"gap": 0.01, "witness": 31})


def test_a_late_report_can_end_the_run(new_trace):
    trace = new_trace(target_gap=0.01)
    for gap in [1.0] * 6 + [0.001]:
        trace.record(gap)
    trace.meter(sp_calls=1)
    with pytest.raises(RunEnded):
        trace.report(0.001)
    assert trace.checkpoints[-1].work["sp_calls"] == 0


def test_a_witness_is_asked_for_once_and_off_the_clock(new_trace, clock):
    trace, calls = new_trace(iterations=20), []

    def witness():
        clock.seconds += 50
        calls.append(k)
        return k

    for k in trace.iterations():
        trace.record(1 / k, witness=witness)
    assert trace.finish()["witness"] == trace.finish()["witness"] == 20
    assert (calls, trace.work()["seconds"]) == ([20], 0)


def test_no_witness_is_taken_from_a_model_that_moved_on_or_failed(new_trace):
    moved_on, failed = new_trace(sp_calls=100), new_trace()
    for trace in (moved_on, failed):
        trace.record(1.0, witness=lambda: "stale")
    with pytest.raises(RunEnded):
        moved_on.meter(sp_calls=101)
    assert moved_on.finish()["witness"] is failed.finish(intact=False)["witness"] is None


def test_declared_work_is_labelled_and_counts(new_trace):
    trace = new_trace(iterations=10)
    trace.declare(iterations=10, sp_calls=0.5)
    trace.record(1.0)
    assert (scored(trace), trace.declared) == ([10], {"iterations", "sp_calls"})
    trace.declare(iterations=1)
    with pytest.raises(RunEnded):
        trace.record(0.0)


@pytest.mark.parametrize("count", [-1, float("nan"), float("inf"), "3"])
def test_nonsense_is_not_counted(new_trace, count):
    with pytest.raises(ModelError, match="declared"):
        new_trace().declare(sp_calls=count)


@pytest.mark.parametrize("count", [-1, float("nan")])
def test_nonsense_is_not_metered(new_trace, count):
    with pytest.raises(ModelError, match="charged"):
        new_trace().meter(sp_calls=count)


def test_a_gap_needs_a_state_and_a_number(new_trace):
    trace = new_trace()
    with pytest.raises(ModelError, match="before it recorded"):
        trace.report(0.1)
    assert trace.finish() is None
    with pytest.raises(ModelError, match="not a number"):
        new_trace().record(1.0, gap="small")


@pytest.mark.parametrize("bad", [0, -1, float("nan"), float("inf")])
@pytest.mark.parametrize("axis", Budget.model_fields)
def test_a_budget_is_positive_and_finite(axis, bad):
    with pytest.raises(InputError, match=axis):
        validated(Budget, {axis: bad}, "the budget")


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda problem, rng: problem, [8]),
        (lambda problem, rng: (problem / k for k in (1, 2)), [8, 4]),
        (lambda problem, rng: (problem / 2**k for k in count()), [8, 4, 2]),
    ],
)
def test_a_callable_returns_one_state_or_yields_many(new_trace, function, expected):
    trace = new_trace(iterations=3)
    CallableAdapter(function).solve(8, Budget(), RngBundle.from_seed(), trace)
    trace.finish()
    assert [point.score.metrics["gap"] for point in trace.checkpoints] == expected
    assert scored(trace) == list(range(1, len(expected) + 1))


def test_a_callable_has_a_name_a_declaration_and_no_factors():
    declared = Capabilities(paradigm="static_so", deterministic=False)
    assert CallableAdapter(max, "mine", declared).declaration() == declared
    assert [CallableAdapter(max, name).own_name() for name in ("mine", None)] == ["mine", "max"]
    assert CallableAdapter.factors == {}


@pytest.mark.parametrize("records_in_the_loop", [True, False])
def test_the_last_iteration_has_no_further_states_after_the_loop(new_trace, records_in_the_loop):
    trace = new_trace(iterations=3)
    for k in trace.iterations():
        if records_in_the_loop:
            trace.record(1 / k)
    if not records_in_the_loop:
        trace.record(1 / 3)
    with pytest.raises(RunEnded):
        trace.record(0.0)
    assert trace.finish()["gap"] == 1 / 3
