"""Resuming: nothing finished is lost, and nothing stale is used."""

import errno
import functools
import json
import os
import random
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from tabench import (
    Budget,
    CallableAdapter,
    Engine,
    InputError,
    load_manifests,
    load_results,
    load_scenario,
    run_experiment,
)
from tabench.harness import sources
from tabench.harness.digest import Digest

FEW = Budget(iterations=5)

GRID = """
    import sys, time
    from tabench import Budget, CallableAdapter, Capabilities, run_experiment

    def guesses(scenario, rng):
        for first in rng.stream().uniform(0, 4, 5):
            yield [first, first, 4 - first, 4 - first]

    random = Capabilities(paradigm="static_ue", deterministic=False)
    model = CallableAdapter(guesses, "guesses", random)
    done = run_experiment("tworoute", model, Budget(iterations=5), macroreps=150, out=sys.argv[1])
    print(done.reused)
"""


def split(first):
    return CallableAdapter(lambda scenario, rng: [first, first, 4 - first, 4 - first], "split")


def stored(folder):
    return len(list(folder.glob("tworoute*")))


def test_resuming_after_kills_at_random_moments_gives_the_same_table(script, tmp_path, untimed):
    moments, out = random.Random(1), tmp_path / "killed"
    for _ in range(3):
        harness, enough = script(GRID, out), stored(out) + moments.randint(1, 20)
        while stored(out) < enough and harness.poll() is None:
            time.sleep(0.002)
        time.sleep(moments.uniform(0, 0.01))
        harness.kill()
        harness.wait()
        assert load_results(out).num_rows == 5 * stored(out)
    kept = stored(out)

    assert script(GRID, out).communicate()[0] == f"{kept}\n"
    assert script(GRID, "whole").communicate()[0] == "0\n"
    assert untimed(load_results(out)) == untimed(load_results(tmp_path / "whole"))
    assert stored(out) == 150
    for flows in out.glob("tworoute*/link_flows.csv"):
        assert flows.read_bytes() == (tmp_path / "whole" / flows.relative_to(out)).read_bytes()


def test_two_commands_may_share_a_folder(script, tmp_path):
    first = script(GRID, "out")
    second = script(GRID, "out")

    assert (first.wait(), second.wait()) == (0, 0)
    assert load_results(tmp_path / "out").num_rows == 5 * 150
    assert len(list((tmp_path / "out").glob("[!s]*"))) == 150


def test_a_script_is_run_again_only_when_its_model_changes(script, tmp_path):
    source = """
        import helpers
        from tabench import Capabilities, TrafficAssignmentModel, run_experiment
        {}
        NAMES = {{"a", "b", "c", "d"}}

        class Mine(TrafficAssignmentModel):
            capabilities = Capabilities(paradigm="static_ue")

            def solve(self, scenario, budget, rng, trace):
                import lazy
                first = helpers.FIRST + lazy.more() + len(NAMES) - 4
                trace.record([first, first, 4 - first, 4 - first])

        done = run_experiment("tworoute", Mine(), out="out")
        print(done.reused, done.runs[0]["metrics"]["tstt"])
    """

    def run(line=""):
        return script(source.format(line)).communicate()[0].split()

    (tmp_path / "helpers.py").write_text("FIRST = 1\n")
    (tmp_path / "lazy.py").write_text("def more():\n    return 0\n")
    # With f on the first route, the total cost is f (2 + f) + (4 - f) (1.5 + 2 (4 - f)).
    assert run() == ["0", "25.5"]
    assert run("unrelated = 1\n\n") == ["1", "25.5"]
    (tmp_path / "lazy.py").write_text("def more():\n    return 1\n")
    assert run() == ["0", "19.0"]
    assert run("helpers.FIRST = 2") == ["0", "18.5"]


def test_a_changed_model_supersedes_its_run_under_the_same_name(tmp_path):
    before = run_experiment("tworoute", split(1), FEW, out=tmp_path)
    again = run_experiment("tworoute", split(1), FEW, out=tmp_path)
    after = run_experiment("tworoute", split(2), FEW, out=tmp_path)

    assert (again.reused, again.runs, again.table) == (1, before.runs, before.table)
    assert (after.reused, after.runs[0]["folder"]) == (0, before.runs[0]["folder"])
    assert load_results(tmp_path)["tstt"].to_pylist() == [19.0]
    assert load_results(tmp_path / "superseded")["tstt"].to_pylist() == [25.5]


def test_versions_that_share_a_name_are_told_apart(tmp_path, caplog):
    roads = load_scenario("tworoute")
    slower = replace(roads, network=replace(roads.network, capacity=roads.network.capacity / 2))
    run_experiment(roads, split(1), FEW, out=tmp_path)

    assert run_experiment(slower, split(2), FEW, out=tmp_path).reused == 0

    old, new = sorted(load_manifests(tmp_path), key=lambda manifest: manifest["finished"])
    assert old["result"]["model"] == f"split@{old['code']['model'][:6]}"
    assert new["result"]["model"] == "split"
    names = set(load_results(tmp_path)["scenario"].to_pylist())
    assert names == {f"tworoute@{roads.hash[:6]}", f"tworoute@{slower.hash[:6]}"}
    assert "earlier code" in caplog.text


@pytest.mark.parametrize(
    "change", [{"budget": Budget(iterations=6)}, {"seed": 1}, {"warm_start": [4, 4, 0, 0]}]
)
def test_other_terms_make_another_run_in_another_contest(averages, tmp_path, change, caplog):
    grid = {"scenarios": "tworoute", "models": averages(), "budget": FEW, "out": tmp_path}
    run_experiment(**grid)

    assert run_experiment(**grid | change).reused == 0
    assert len(set(load_results(tmp_path)["contest"].to_pylist())) == 2
    assert "contest" in caplog.text


def test_a_new_engine_library_or_weights_file_is_a_change(averages, tmp_path, monkeypatch):
    version, weights = tmp_path / "version", tmp_path / "weights"

    class Wrapped(averages):
        file: str = str(weights)

        def engine(self):
            return Engine("engine", version.read_text())

    def reused():
        return run_experiment("tworoute", Wrapped(), FEW, out=tmp_path / "out").reused

    version.write_text("1")
    weights.write_text("1")
    assert [reused(), reused()] == [0, 1]
    version.write_text("2")
    assert [reused(), reused()] == [0, 1]
    weights.write_text("2")
    assert [reused(), reused()] == [0, 1]
    monkeypatch.setattr(sources, "_released_version", lambda package: "999")
    assert reused() == 0


def test_a_file_that_a_function_reads_counts_and_one_that_it_writes_does_not(tmp_path):
    flows, log = tmp_path / "flows.json", tmp_path / "calls.log"

    @functools.cache
    def read():
        return json.loads(flows.read_text())

    def from_file(scenario, rng):
        log.write_text(log.read_text() + "called ")
        return read()

    def reused():
        model = CallableAdapter(from_file)
        return run_experiment("tworoute", model, FEW, out=tmp_path / "out").reused

    log.write_text("")
    flows.write_text("[1, 1, 3, 3]")
    assert [reused(), reused()] == [0, 1]
    flows.write_text("[2, 2, 2, 2]")
    assert [reused(), reused()] == [0, 1]
    assert log.read_text() == "called called "


def test_a_kept_worker_does_not_run_code_that_has_been_edited(tmp_path, monkeypatch):
    def uses_a_module(scenario, rng):
        import edited_meanwhile

        return edited_meanwhile.FLOWS

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    costs = []
    for flows in ([1, 1, 3, 3], [2, 2, 2, 2]):
        (tmp_path / "edited_meanwhile.py").write_text(f"FLOWS = {flows}")
        [run] = run_experiment("tworoute", CallableAdapter(uses_a_module), FEW).runs
        costs.append(run["metrics"]["tstt"])

    assert costs == [25.5, 19.0]
    assert "edited_meanwhile" not in sys.modules


def test_the_digest_sees_every_part_of_a_function():
    def make(source, **names):
        space = {"__name__": "__main__", **names}
        exec(source, space)
        return Digest(space["f"]).hash

    variants = [
        make("def f(x=1): return x"),
        make("def f(x=2): return x"),
        make("def f(*, x=2): return x"),
        make("def f(x=1): return x + 1"),
        *(make(f"def g(): return {n}\ndef f(): return g()") for n in (1, 2)),
        *(make(f"f = (lambda a: lambda: a)({n})") for n in (1, 2, 2.0, "'2'")),
        *(make("def f(): return [w for _ in 'a']", w=np.full(3, n)) for n in (1, 2)),
        *(make(f"import functools\nf = functools.partial(max, {n})") for n in (1, 2)),
        *(make(f"import functools\nf = functools.cache(lambda: {n})") for n in (1, 2)),
        *(make(f"class C:\n def __call__(s): return {n}\nf = C()") for n in (1, 2)),
        *(make(f"class C:\n k = {n}\n def m(s): return s.k\nf = C().m") for n in (1, 2)),
    ]

    assert len(set(variants)) == len(variants)
    assert make("\n\n# Moved.\ndef f(x=1): return x") == variants[0]
    assert not Digest(n for n in "a generator").complete


def test_failed_and_damaged_runs_are_tried_again(tmp_path):
    def flaky(scenario, rng):
        return json.loads((tmp_path / "flows").read_text())

    def run():
        return run_experiment("tworoute", CallableAdapter(flaky), FEW, out=tmp_path / "out")

    assert run().runs[0]["status"] == "failed"
    (tmp_path / "flows").write_text("[4, 4, 0, 0]")
    [fixed] = run().runs
    assert fixed["status"] == "ok"
    for file in ("link_flows.csv", "checkpoints.parquet", "manifest.json"):
        Path(fixed["folder"], file).write_bytes(b"")
        assert [run().reused, run().reused] == [0, 1]
    assert load_results(tmp_path / "out")["status"].to_pylist() == ["ok"]


def test_a_full_disk_stops_with_a_message_and_leaves_the_folder_readable(
    guesser, tmp_path, monkeypatch
):
    write, written = Path.write_bytes, []

    def until_full(path, data):
        written.append(path)
        if len(written) > 7:
            write(path, data[:10])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", until_full)
        with pytest.raises(InputError, match="No space left"):
            run_experiment("tworoute", guesser(), FEW, out=tmp_path)

    assert len(load_manifests(tmp_path)) == len(list(tmp_path.iterdir())) == 2
    assert run_experiment("tworoute", guesser(), FEW, out=tmp_path).reused == 2


def test_only_our_own_abandoned_drafts_are_removed(averages, tmp_path):
    ours, theirs = tmp_path / f".draft-{'0f' * 16}", tmp_path / ".draft-paper"
    for folder in (ours, theirs):
        folder.mkdir()
        os.utime(folder, (0, 0))
    run_experiment("tworoute", averages(), Budget(iterations=1), out=tmp_path, in_process=True)
    assert (ours.exists(), theirs.exists()) == (False, True)
