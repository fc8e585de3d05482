"""The cache of compiled code, and code for other processors."""

import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from lifestore.native import library
from lifestore.native.library import cached_code

PACKAGE = Path(library.__file__).parents[1]
SMALL_PACKAGE = "lifestore.tree.kernels"


def test_code_is_built_once_and_again_when_its_file_is_cut_short(tmp_path, monkeypatch):
    monkeypatch.setenv("LIFESTORE_CACHE", str(tmp_path))
    assert cached_code(b"key", lambda: b"first") == b"first"
    assert cached_code(b"key", lambda: b"second") == b"first"
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-1])
    assert cached_code(b"key", lambda: b"third") == b"third"
    assert cached_code(b"other sources", lambda: b"fourth") == b"fourth"


def test_no_writable_folder_is_needed(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LIFESTORE_CACHE", str(tmp_path / "file" / "cache"))
    assert cached_code(b"key", lambda: b"code") == b"code"


def test_the_key_holds_all_that_kernels_take_constants_from():
    key = library.sources("lifestore.engine.kernels.rounds")
    for module in ("engine/kernels/layout", "tree/tile", "native/machine", "native/numba_internals"):
        assert (PACKAGE / f"{module}.py").read_bytes() in key


@pytest.mark.parametrize("tool", ["numba", "llvmlite"])
def test_another_version_of_a_compiler_compiles_again(tool, tmp_path, monkeypatch):
    assert version("numba").encode() in library._numba_version()
    code, compiled = library._code_of(SMALL_PACKAGE), []
    monkeypatch.setenv("LIFESTORE_CACHE", str(tmp_path))
    monkeypatch.setattr(library, "_compile", lambda package: compiled.append(package) or code)
    assert library._code_of(SMALL_PACKAGE) == library._code_of(SMALL_PACKAGE) == code
    if tool == "numba":
        monkeypatch.setattr(library, "_numba_version", lambda: b"another")
    else:
        monkeypatch.setattr(library.llvmlite, "__version__", "another")
    assert (library._code_of(SMALL_PACKAGE), len(compiled)) == (code, 2)


@pytest.mark.parametrize("folder", sorted(PACKAGE.glob("**/kernels")), ids=lambda path: path.parent.name)
def test_type_checkers_see_every_entry(folder):
    sources = [path.read_text() for path in folder.glob("*.py")]
    entries = [name for source in sources for name in re.findall(r"^@entry\ndef (\w+)", source, re.MULTILINE)]
    assert entries
    assert sorted(re.findall(r"\w+ as (\w+)", (folder / "__init__.py").read_text())) == sorted(entries)


@pytest.mark.parametrize("lanes", [4, 8])
def test_a_cold_compile_at_each_vector_width_gives_the_published_answer(lanes, tmp_path):
    """A processor without wide vectors takes eight lanes in several instructions."""
    program = """
import sys, lifestore
from lifestore.native import machine
with lifestore.open() as store:
    acorn = lifestore.Universe.from_cells([(1, 0), (3, 1), (0, 2), (1, 2), (4, 2), (5, 2), (6, 2)])
    print(store[acorn].at(5206).population, machine.lanes(), "numba" in sys.modules)
"""
    settings = {"LIFESTORE_CACHE": str(tmp_path), "LIFESTORE_LANES": str(lanes), "NUMBA_CPU_NAME": "generic"}
    output = subprocess.check_output([sys.executable, "-c", program], env=os.environ | settings, text=True)
    assert output.split() == ["633", str(lanes), "False"]
    assert list(tmp_path.glob("*.o"))
