import subprocess
import sys
import tomllib

import pytest
from tabench import InputError
from tabench_templates.generate import GROUPS, generate


def test_the_command_needs_no_input_and_writes_only_its_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    command = [sys.executable, "-m", "tabench", "new", "mine", "--kind", "Level", "--out", "a b/c"]

    done = subprocess.run(
        command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    assert f"pip install -e '{tmp_path}/a b/c/tabench-mine'" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["a b"]
    assert [path.name for path in (tmp_path / "a b/c").iterdir()] == ["tabench-mine"]


@pytest.mark.parametrize("kind", GROUPS)
@pytest.mark.parametrize("name", ["x", "class", "My_Model-2"])
def test_it_registers_the_name(tmp_path, kind, name):
    folder = generate(name, kind, tmp_path)

    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    package = project["entry-points"][f"tabench.{GROUPS[kind]}"][name].partition(":")[0]
    assert folder == tmp_path / f"tabench-{name}"
    assert package.isidentifier()
    assert (folder / "src" / package / "py.typed").exists()
    assert "${{ vars.TABENCH_URL }}" in (folder / ".github/workflows/ci.yml").read_text()


@pytest.mark.parametrize(
    "name", ["", "2fast", "a b", "a--b", "a-", "../up", "a.b", "é", "{{ 1 }}", "a\n", "a" * 33]
)
def test_bad_names_are_refused(tmp_path, name):
    with pytest.raises(InputError, match="cannot be a plugin's name"):
        generate(name, "model", tmp_path)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("BFW", "adapter", "model name 'BFW' is taken by tabench-bfw"),
        ("braess", "scenario", "scenario name 'braess' is taken by tabench-core"),
        ("core", "model", "distribution name 'tabench-core' is taken"),
        ("tabench-mine", "model", "Leave out the prefix: mine"),
        ("mine", "solver", "Kinds: model, adapter"),
    ],
)
def test_clashes_and_unknown_kinds_are_refused(tmp_path, name, kind, message):
    with pytest.raises(InputError, match=message):
        generate(name, kind, tmp_path)


def test_what_exists_is_left_alone(tmp_path):
    mine = generate("mine", "model", tmp_path) / "README.md"
    mine.write_text("my work")

    with pytest.raises(InputError, match="already exists"):
        generate("mine", "task", tmp_path)
    with pytest.raises(InputError, match="cannot write here"):
        generate("other", "model", mine)
    assert mine.read_text() == "my work"
