"""Each broken plugin fails the check that it should, with the right words, and no other."""

import json
from contextlib import suppress

import psutil
import pytest
from tabench_conformance.checks import common, distributions, levels, models, scenarios, tasks

# Class -> failed check -> words in what was seen.
BROKEN = {
    "models": {
        "Missing": {"loads": "has no attribute 'Missing'"},
        "Abstract": {"loads": "does not implement solve"},
        "Undescribed": {"factors": "'step' has none"},
        "BadDefault": {"factors": "step=2.0: Input should be less than or equal to 1"},
        "Thawed": {"factors": "frozen=False"},
        "Drifting": {"factors": "it gives 'Drifting[share=0.5]'"},
        "Undeclared": {"declaration": "no Capabilities"},
        "Misspelt": {"declaration": "no task has the paradigm 'meen'"},
        "Greedy": {"declaration": "nothing provides oracle"},
        "OtherOutput": {"declaration": "it declares mode"},
        "Raises": {"runs": "KeyError: 'flows'\nFile"},
        "Malformed": {"runs": "its output is not a number"},
        "Mute": {"runs": "it recorded no solution"},
        "Quits": {"runs": "SystemExit: 3"},
        "Exits": {"runs": "exited with status 7 while solving example 'three'"},
        "Segfaults": {"runs": "crashed (Segmentation fault"},
        "Wrong": {"known-answers": "error is 1"},
        "NoPaths": {"outputs": "it never recorded path_flows"},
        "NoResult": {"outputs": "it returned a NoneType"},
        "Sorts": {"inputs-untouched": "problem['numbers'][0] was 1.0, then 6.0"},
        "ScalesDemand": {"inputs-untouched": "it wrote to an input", "runs": "read-only"},
        "SwapsCosts": {"inputs-untouched": "problem.link_cost was replaced"},
        "Boasts": {"self-reports": "it reported 1e-15, but error is 1.5"},
        "Secretive": {"self-reports": "it reported none"},
        "NoCard": {"training-card": "it opened toy.safetensors"},
        "EmptyCard": {"training-card": "no families and no fingerprints"},
        "Unseeded": {"same-seed": ", then "},
        "HiddenDraw": {"other-seed": ", then "},
        "FixedSeed": {"other-seed": "4 seeds gave the same result"},
        "FirstNumber": {"relabelling": "error is 2, but with other ids 3"},
        "IdsAsIndices": {"relabelling": "subtract"},
        "OwnLoop": {"budget": "it went on to iterations=4"},
        "Swallows": {"budget": "more solutions after the run had ended"},
        "NeedsIterations": {"budget": "'NoneType' object cannot be interpreted as an integer"},
    },
    "tasks": {
        "Unranked": {"declaration": "it lacks ranking"},
        "NoExamples": {"declaration": "no bad output"},
        "Biased": {"good-outputs": "error is 0.5"},
        "Extra": {"good-outputs": "it also has bias"},
        "Lenient": {"bad-outputs": "error is 0"},
        "Jittery": {"repeatable": "error was"},
        "Lossy": {"repeatable": "error was 0.0, then 1.0"},
        "Tells": {"hidden-truth": "problem['hint'].__closure__[0].cell_contents is a Distance"},
    },
    "scenarios": {
        "Unbuildable": {"builds": "ZeroDivisionError"},
        "SetOrder": {"stable-hash": "built in another process"},
        "Writable": {"frozen": "scenario.values can be written to"},
        "Unitless": {"units": "'unknown'"},
        "Uncited": {"citation": "it has ()"},
        "Misquoted": {"reference": "error is 1"},
        "LooseRoads": {"reference": "relative_gap is "},
    },
    "levels": {
        "Unversioned": {"versioned": "it is '1.0'"},
        "Misnamed": {"provides": "observe() returned ('numbers',)"},
        "GlobalNoise": {"seeded": "data['numbers'][0] was"},
        "SaysExact": {"seeded": "data['numbers'][0] was"},
        "SameNoise": {"seeded": "5 seeds gave the same data"},
        "Unannounced": {"no-leak": "data['numbers'] is truth.scenario.values"},
        "View": {"no-leak": "data['numbers'] is truth.scenario.values"},
        "Copies": {"no-leak": "data['numbers']['clean'] is truth.scenario.values"},
        "Closure": {"no-leak": "is the true Truth"},
        "Replayable": {"no-leak": "is a random stream"},
    },
}
# Class -> check -> its status, and words in the reason.
SOUND = {
    "models": {
        "NoEngine": ("runs", "skipped", "set TOY_ENGINE to the program."),
        "Declines": ("runs", "skipped", "it takes only pairs."),
        "DeclinesSome": ("runs", "passed", "'two-towns': it has too many links."),
        "NeedsFactor": ("runs", "skipped", "tabench validate 'NeedsFactor[size=...]'"),
        "Unseedable": ("same-seed", "skipped", "seedable=False"),
        "Chatters": ("known-answers", "passed", ""),
        "Carded": ("training-card", "passed", ""),
        "KnowsExample": ("runs", "skipped", "it was trained on this scenario"),
        "Road": ("relabelling", "passed", ""),
    },
    "scenarios": {
        "Excused": ("units", "passed", ""),
        "Excluded": ("builds", "skipped", "its numbers are not numbers."),
        "Remote": ("builds", "skipped", "cannot fetch toy/numbers"),
    },
}
HOOK = "from tabench import hookimpl\n@hookimpl\n"
MODEL = {"models": {"another": "toy:OneShot"}}
# Name -> its entry points, requirement and module; the failed checks with words in what was seen.
DISTRIBUTIONS = {
    "typo": ({"model": {"x": "toy:OneShot"}}, None, "", {"entry-points": "in 'tabench.model'"}),
    "absent": ({"hooks": {"x": "nowhere"}}, None, "", {"entry-points": "named 'nowhere'"}),
    "rival": ({"tasks": {"ue": "toy:Mean"}}, None, "", {"entry-points": "plugin of tabench-core"}),
    "open": (MODEL, "tabench-core>=0.1", "", {"core-range": "it requires tabench-core>=0.1"}),
    "coreless": (MODEL, "numpy", "", {"core-range": "no version of it"}),
    "old": (None, "tabench-core>=0.0.1,<0.0.2", "", {"core-range": "<0.0.2"}),
    "heavy": (None, None, "import numpy", {"light-import": "loads numpy"}),
    "loud": (None, None, "print('hello')", {"light-import": "prints 'hello'"}),
    "slow": (
        None,
        None,
        "import time\ntime.process_time = lambda: 99.0",
        {"light-import": "they take 99 s"},
    ),
    "unmarked": (None, None, "def tabench_checks(): ...", {"hooks": "it is not marked"}),
    "unknown": (None, None, HOOK + "def tabench_check(): ...", {"hooks": "the hooks are: "}),
    "argument": (None, None, HOOK + "def tabench_commands(ap): ...", {"hooks": "no argument ap"}),
    "nocheck": (None, None, HOOK + "def tabench_checks(): return [1]", {"hooks": "not a Check"}),
}


def failed(results):
    return {name: result["failures"] for name, result in results.items() if result["failures"]}


def assert_fails(results, wanted):
    found = failed(results)
    assert set(found) == set(wanted), found
    for check, words in wanted.items():
        assert results[check]["status"] == "failed"
        assert words in found[check][0]["seen"]
        assert all(failure["expected"] and failure["fix"] for failure in found[check])


@pytest.fixture(scope="module")
def odd(shared_site):
    groups = {
        group: {
            name: f"odd_{'models' if group == 'models' else 'data'}:{name}"
            for name in (*BROKEN[group], *SOUND.get(group, ()))
        }
        for group in BROKEN
    }
    shared_site.add("tabench-odd", groups)
    return shared_site.results("tabench-odd")


@pytest.mark.parametrize(
    ("name", "wanted"),
    [pytest.param(*case, id=case[0]) for group in BROKEN.values() for case in group.items()],
)
def test_broken_plugin(odd, name, wanted):
    assert_fails(odd[name], wanted)


@pytest.mark.parametrize(
    ("name", "wanted"),
    [pytest.param(*case, id=case[0]) for group in SOUND.values() for case in group.items()],
)
def test_plugin_that_only_seems_broken(odd, name, wanted):
    check, status, words = wanted
    assert not failed(odd[name])
    assert odd[name][check]["status"] == status
    assert words in (odd[name][check]["reason"] or "")


def test_a_failure_points_at_the_plugins_own_line(odd):
    for name, check in (("Raises", "runs"), ("Segfaults", "runs"), ("Unbuildable", "builds")):
        assert "odd_" in odd[name][check]["failures"][0]["seen"]


def test_every_check_has_a_result_after_a_crash(odd):
    assert list(odd["Segfaults"]) == list(odd["Road"])
    assert odd["Segfaults"]["budget"]["reason"] == "it hung or crashed in the check 'runs'."


def test_a_hang_fails_that_model_alone(site):
    site.add("tabench-stuck", {"models": {"a": "odd_models:Hangs", "b": "toy:OneShot"}})
    results = site.results("tabench-stuck", "--timeout", "8")
    assert_fails(results["a"], {"runs": "it hung while solving example 'three' of task 'mean'"})
    assert "odd_models.py" in results["a"]["runs"]["failures"][0]["seen"]
    assert not failed(results["b"])
    assert results["b"]["known-answers"]["status"] == "passed"
    with suppress(psutil.NoSuchProcess):
        engine = psutil.Process(int((site.folder / "engine.pid").read_text()))
        assert engine.status() == psutil.STATUS_ZOMBIE


def test_an_import_that_ends_the_process_fails_that_model_alone(site):
    entries = {"a": "dies:Model", "b": "toy:OneShot"}
    site.add("tabench-dies", {"models": entries}, dies="import os\nos._exit(0)")
    results = site.results("tabench-dies")
    assert_fails(results["a"], {"loads": "exited with status 0 while being imported"})
    assert_fails(results["tabench-dies"], {"entry-points": "while importing dies:Model"})
    assert not failed(results["b"])


@pytest.fixture(scope="module")
def packaged(tmp_path_factory, shared_site):
    site = type(shared_site)(tmp_path_factory.mktemp("packaged"))
    for name, (groups, requires, source, _) in DISTRIBUTIONS.items():
        groups = {"models": {name: "toy:OneShot"}} if groups is MODEL else groups
        module = {f"hooks_{name}": source}
        entries = groups or {"hooks": {name: f"hooks_{name}"}}
        site.add(f"tabench-{name}", entries, requires or "tabench-core~=0.1.0", **module)
    script = (
        "import dataclasses, json, sys\n"
        "from tabench_conformance.selection import select\n"
        "from tabench_conformance.suite import Suite\n"
        "with Suite() as suite:\n"
        "    checked = {name: suite.check(select(f'tabench-{name}')[0]) for name in sys.argv[1:]}\n"
        "print(json.dumps(checked, default=dataclasses.asdict))"
    )
    done = site.python("-c", script, *DISTRIBUTIONS)
    assert done.returncode == 0, done.stderr
    return {name: {r["check"]: r for r in rs} for name, rs in json.loads(done.stdout).items()}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_broken_distribution(packaged, name):
    assert_fails(packaged[name], DISTRIBUTIONS[name][-1])


def test_every_check_has_a_broken_plugin():
    tried = {(g[:-1], check) for g, cases in BROKEN.items() for c in cases.values() for check in c}
    tried |= {("distribution", check) for case in DISTRIBUTIONS.values() for check in case[-1]}
    own = {
        (c.kind, c.name)
        for m in (models, tasks, scenarios, levels, distributions)
        for c in m.CHECKS
    }
    shared = {("model", check.name) for check in common.CHECKS}
    assert tried == own | shared
