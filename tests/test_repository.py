"""The lists in the pyproject files and the registry agree with the code on disk."""

import ast
import json
import sys
from collections import Counter
from importlib.metadata import packages_distributions

import jsonschema
import pytest

from scripts import registry
from scripts.members import CORE, ROOT, closure, members, name_of, read_project

CONFIG = read_project(ROOT)
DEFAULT = CONFIG["project"]["dependencies"]
LISTS = {"default": [], **CONFIG["project"].get("optional-dependencies", {})}
each_member = pytest.mark.parametrize("member", members().values(), ids=list(members()))

# Libraries that come pinned with a declared one.
BUNDLED = {"llvmlite": "numba", "pydantic-core": "pydantic"}


@pytest.mark.parametrize("extra", LISTS)
def test_each_root_list_gives_the_path_of_every_sibling_it_needs(extra):
    listed = [*DEFAULT, *LISTS[extra]]

    needed = {f"{member.name} @ {{root:uri}}/{member.path}" for member in closure(listed)}

    assert needed == {each for each in listed if name_of(each).startswith("tabench")}


@each_member
def test_the_root_knows_the_member(member):
    uv = CONFIG["tool"]["uv"]
    listed = [*DEFAULT, *(each for extra in LISTS.values() for each in extra)]
    tested = CONFIG["tool"]["pytest"]["ini_options"]["testpaths"]

    assert member.name in map(name_of, listed)
    assert uv["sources"].get(member.name) == {"workspace": True}
    assert any(member.folder in ROOT.glob(pattern) for pattern in uv["workspace"]["members"])
    assert any((member.folder / "tests").is_relative_to(ROOT / path) for path in tested)


@each_member
def test_the_member_is_complete(member):
    assert (member.folder / "README.md").is_file()
    assert (member.package / "py.typed").is_file()
    assert any(member.folder.glob("tests/test_*.py"))
    assert member.name == CORE or "tabench-core>=0.1,<0.2" in member.requires


@pytest.fixture(scope="module")
def distribution_of():
    found = {module: name_of(names[0]) for module, names in packages_distributions().items()}
    return found | {member.package.name: member.name for member in members().values()}


@each_member
def test_dependencies_match_imports(member, distribution_of):
    modules, engines = set(), set()
    for file in member.modules():
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                engines.add(node.value)  # An engine may be only named, and run as a program.
    outside = modules - sys.stdlib_module_names - {member.package.name}
    imported = {distribution_of.get(module, name_of(module)) for module in outside}
    declared = set(map(name_of, member.requires + member.optional))

    assert {name for name in imported - declared if BUNDLED.get(name) not in declared} == set()
    # A sibling may be used only through the names that it registers.
    assert declared - imported - engines - set(members()) == set()


def test_the_registry_is_in_step():
    for file in (registry.INDEX, registry.SHIPPED):
        stored = json.loads(file.read_bytes())
        assert stored == registry.index(), "Run: python3 -m scripts.registry"


def test_the_registry_fits_its_schema():
    schema = json.loads((ROOT / "registry" / "schema.json").read_bytes())
    page = (ROOT / "registry" / "README.md").read_text(encoding="utf-8")
    example = json.loads(page.split("```json")[1].split("```")[0])
    index = registry.index()

    jsonschema.validate(index | {"outside": [*index["outside"], example]}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(index | {"outside": [example | {"install": "tabench-mine"}]}, schema)


def test_each_name_in_the_registry_has_one_owner():
    entries = [entry for part in registry.index().values() for entry in part]
    names = Counter(("distribution", entry["name"]) for entry in entries)
    for entry in entries:
        names.update((kind, name) for kind, each in entry["provides"].items() for name in each)

    assert [name for name, count in names.items() if count > 1] == []
    assert all(("distribution", name) in names for entry in entries for name in entry["requires"])


def test_the_registry_lists_every_command_that_plugins_add():
    import typer
    from tabench import plugins

    app = typer.Typer()
    plugins.hooks().hook.tabench_commands(app=app)
    entries = registry.index()["distributions"]

    listed = {name for entry in entries for name in entry["provides"].get("commands", [])}
    assert set(typer.main.get_group(app).commands) <= listed
