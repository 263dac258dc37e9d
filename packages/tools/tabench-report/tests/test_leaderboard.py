"""A real submission passes, and each way of editing it is rejected with its reason."""

import json
import shutil
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tabench
from tabench_report import build_leaderboard, check_submissions
from tabench_report.leaderboard import files, rules, terms

CARD = "submitter: <b>Us</b>\ndescription: A baseline.\n"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    out = tmp_path_factory.mktemp("original")
    tabench.run_experiment("braess", "msa[decay=0.8]", out=out)
    (out / "submission.yaml").write_text(CARD)
    return out


@pytest.fixture
def run(original, tmp_path):
    return next(shutil.copytree(original, tmp_path / "submissions" / "ours").glob("braess*"))


def reasons(run, suite=None):
    [verdict] = check_submissions(run.parent, suite)
    return " ".join(verdict.reasons)


def edit(run, field, value):
    """Set a field of the manifest, or with `...` remove it."""
    place = manifest = json.loads((run / "manifest.json").read_text())
    *path, last = field.split("/")
    for key in path:
        place = place[key]
    place[last] = value
    if value is ...:
        del place[last]
    (run / "manifest.json").write_text(json.dumps(manifest))


def edit_checkpoint(run, row, gap):
    table = pq.read_table(path := run / "checkpoints.parquet")
    rows = table.to_pylist()
    rows[row]["relative_gap"] = gap
    pq.write_table(pa.Table.from_pylist(rows, table.schema), path)
    edit(run, "files/checkpoints.parquet", path.stat().st_size)


def test_the_command_says_what_it_verified_and_what_it_trusts(run):
    command = [sys.executable, "-m", "tabench", "leaderboard", "check", run.parents[1], "--json"]
    [verdict] = json.loads(subprocess.check_output(command))
    edit(run, "hardware", ...)

    assert (verdict["name"], verdict["accepted"], verdict["runs"]) == ("ours", True, 1)
    assert "metrics of the final output" in verdict["verified"]
    assert "sp_calls" in verdict["on_trust"]
    assert subprocess.run(command, capture_output=True).returncode == 1


def test_edited_flows_are_rejected(run):
    braess, path = tabench.load_scenario("braess"), run / "link_flows.csv"
    feasible = tabench.ShortestPaths(braess).all_or_nothing(braess.link_cost([0.0] * 5))
    for flows, reason in [(feasible, "relative_gap is"), (feasible + 1, "It is refused")]:
        tabench.write_link_flows(path, braess.network, flows, braess.link_cost(flows))
        edit(run, "files/link_flows.csv", path.stat().st_size)

        assert "its output does not give its scores" in reasons(run)
        assert reason in reasons(run)


TRAINED = {"families": ["Braess"], "split": "unseen_demands", "seconds": None, "sp_calls": None}


@pytest.mark.parametrize(
    ("field", "value", "reason"),
    [
        ("result/metrics/relative_gap", 1e-14, "not 1e-14"),
        ("result/metrics/tstt", 1.0, "tstt is"),
        ("result/evidence", "bounded", "evidence is witnessed"),
        ("seed", ..., "seed is missing"),
        ("engine", ..., "engine is missing"),
        ("hardware/cpu", ..., "hardware.cpu is missing"),
        ("result/honest", ..., "result.honest is missing"),
        ("result/sp_calls", "few", "result.sp_calls is invalid"),
        ("result/sp_calls", 1.0, "last checkpoint"),
        ("result/iterations", 10**6, "exceeds its budget"),
        ("result/model", "itapas", "contradicts its factors in: model"),
        ("result/ranking", "feasible", "contradicts its factors in: ranking"),
        ("scenario/hash", "0" * 64, "scenario is unknown"),
        ("scenario/source", "nowhere", "not installed"),
        ("scenario/source", "braess[base=../mine.yaml]", "made from files"),
        ("task/factors", {"table": "/mine.csv"}, "may name a file"),
        ("engine", {"name": "box", "version": "latest", "pinned": False}, "not pinned"),
        ("capabilities/trained_on", TRAINED, "trained on this scenario's family"),
        ("warm_start", "abc", "warm start"),
        ("files", {"../outside.csv": 1}, "not those that it lists"),
    ],
)
def test_an_edited_manifest_is_rejected(run, field, value, reason):
    edit(run, field, value)

    assert reason in reasons(run)


def test_an_edited_last_checkpoint_is_rejected(run):
    edit_checkpoint(run, -1, 1e-14)

    assert "last checkpoint" in reasons(run)


def test_what_cannot_be_verified_buys_no_better_score(run):
    edit_checkpoint(run, 0, 1e-14)
    edit(run, "scoring", {"anchors": {"best": 0, "start": 1e9}})
    edit(run, "result/post_evaluation", {"mean": 1e-14})

    [kept] = check_submissions(run.parent)[0].runs

    assert kept.curve("iterations").y.min() == kept.final == kept.result["metrics"]["relative_gap"]
    assert kept.final > 1e-9


def test_audited_evidence_is_rejected(run, monkeypatch):
    # Every installed scenario gets a reference, so this verdict is a stand-in.
    [verdict] = tabench.recertify(run)
    monkeypatch.setattr(rules, "recertify", lambda *_: [verdict | {"evidence": "audited"}])

    assert "its evidence is `audited`" in reasons(run)
    edit(run, "result/status", "failed")
    [failed] = check_submissions(run.parent)[0].runs
    assert failed.curve("iterations").solve_time(1.0) == failed.final == float("inf")


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"budget": tabench.Budget(iterations=7)}, "its budget is"), ({"seed": 5}, "its seed is 5")],
)
def test_terms_of_ones_own_choosing_are_rejected(run, options, reason):
    tabench.run_experiment("braess", "msa", out=run.parent, **options)

    assert reason in reasons(run)


def test_a_suite_sets_the_scenarios_and_budgets(run, tmp_path, monkeypatch):
    assert "not installed" in reasons_of_card(run, "suite: ../mine.yaml")
    suite = tmp_path / "suite.yaml"
    monkeypatch.setattr(terms, "installed", lambda _: [str(suite)])

    for text, reason in [
        ("scenarios: braess\nbudget: {iterations: 7}", "but that of the suite"),
        ("scenarios: tworoute", "no scenario of"),
        ("scenarios: braess\ntasks: so", "no such task"),
    ]:
        suite.write_text(f"models: msa\n{text}\n")
        assert reason in reasons(run, str(suite))
    suite.write_text("models: bfw\nscenarios: braess\n")
    assert reasons_of_card(run, f"suite: {suite}") == ""


def reasons_of_card(run, line):
    (run.parent / "submission.yaml").write_text(CARD + line)
    return reasons(run)


def test_chosen_macroreplications_and_copies_are_rejected(run):
    random = tabench.Capabilities(paradigm="static_ue", deterministic=False)
    lucky = tabench.CallableAdapter(lambda *_: [1.0] * 5, "lucky", random)
    tabench.run_experiment("braess", lucky, macroreps=2, out=run.parent)
    shutil.copytree(run, run.with_name("copy"))

    assert "lucky on braess needs each macroreplication from 0 to 9" in reasons(run)
    assert "msa[decay=0.8] on braess needs" in reasons(run)


def test_only_plain_data_of_moderate_size_is_read(run, original, monkeypatch):
    (run / "weights.pkl").write_bytes(b"")
    assert "only these files" in reasons(run)
    (run / "weights.pkl").unlink()

    (run / "more.csv").symlink_to(original / "submission.yaml")
    assert "this is a link" in reasons(run)
    (run / "more.csv").unlink()

    pq.write_table(pa.table({"zeros": pa.repeat(0, 2_000_000)}), run / "checkpoints.parquet")
    assert "unpacks to more than 10 MB" in reasons(run)
    monkeypatch.setattr(files, "MOST_IN_ALL", 100)
    assert "the submission is larger" in reasons(run)


def test_the_site_holds_only_accepted_submissions(run, tmp_path):
    shutil.copytree(run.parent, run.parents[1] / "honest")
    edit(run, "result/metrics/relative_gap", 0.0)

    verdicts = build_leaderboard(run.parents[1], tmp_path / "site")
    page = (tmp_path / "site" / "index.html").read_text("utf-8")

    assert [bool(verdict.reasons) for verdict in verdicts] == [False, True]
    assert "honest/msa[decay=0.8]" in page
    assert "ours/" not in page
    assert "&lt;b&gt;Us&lt;/b&gt;" in page
