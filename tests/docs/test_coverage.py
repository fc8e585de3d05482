"""Nothing public is left out of the docs, and they point at nothing that is missing."""

import re

import click
import pytest

import lifestore
from lifestore.cli import main
from tests.docs.test_examples import PAGES, ROOT

COMMANDS = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
API = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")


def section(heading):
    found = re.search(rf"^#+ {heading}\n(.*?)(?=^#+ |\Z)", COMMANDS, re.MULTILINE | re.DOTALL)
    assert found, f"docs/commands.md has no section {heading!r}"
    return found[1]


@pytest.mark.parametrize("name", main.list_commands(None))
def test_each_command_is_documented_with_all_its_options(name):
    assert f"$ lifestore {name}" in section(name)
    text = section(name) + section("Shared options") + section("Filters")
    options = [each for each in main.get_command(None, name).params if isinstance(each, click.Option)]
    assert [each.opts for each in options if not any(f"`{flag}" in text for flag in each.opts)] == []


def test_each_module_with_a_command_is_a_command():
    modules = [path for path in (ROOT / "cli").glob("*.py") if "@click.command(" in path.read_text()]
    assert {path.stem.rstrip("_") for path in modules} == set(main.list_commands(None))


def test_each_public_name_is_documented():
    classes = lifestore.Store, lifestore.Pattern, lifestore.Universe
    names = {*dir(lifestore), *(name for each in classes for name in vars(each) if name[0] != "_")}
    assert sorted(name for name in names if not re.search(rf"`[\w.]*\b{name}\b", API)) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_pictures_exist(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
