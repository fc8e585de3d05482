"""Loads compiled kernels, from the cache folder when it has them."""

import ctypes
import logging
import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import llvmlite
import platformdirs

from lifestore.errors import LifestoreError
from lifestore.files import replacing
from lifestore.native import machine
from lifestore.native.layout import pointer

ENTRY_PREFIX = "lifestore_"
_PACKAGE = Path(__file__).parent.parent
_CHECKSUM_BYTES = sha256().digest_size
_IMPORT = re.compile(r"^from (lifestore[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_loaded: dict[str, machine.Linked] = {}
_turns: dict[tuple[int, str], threading.Lock] = {}
"""So that two threads do not compile one package. A forked child must not wait for its parent's threads."""


def entries(package: str) -> Callable[[str], Callable[..., int]]:
    """The `__getattr__` of a package of kernels, through which Python calls those marked `entry`.

    The package imports them for type checkers alone, so calls are checked and numba is never loaded.
    """

    def find(name: str) -> Callable[..., int]:
        # An import asks the package for a module's name before it looks for the file.
        is_kernel = not name.startswith("_") and not _source(f"{package}.{name}").exists()
        address = is_kernel and load(package).address(ENTRY_PREFIX + name)
        if not address:
            raise AttributeError(f"{package} has no entry kernel {name!r}")
        setattr(sys.modules[package], name, call := _caller(address))
        return call

    return find


def _caller(address: int) -> Callable[..., int]:
    """Calls release the GIL."""
    function = ctypes.CFUNCTYPE(ctypes.c_int64)(address)
    function.argtypes = ()

    def call(*arguments: Any) -> int:
        if not function.argtypes:
            function.argtypes = [ctypes.c_void_p] * len(arguments)
        result: int = function(*[each if type(each) is int else _machine_word(each) for each in arguments])
        return result

    return call


def _machine_word(argument: Any) -> int:
    if isinstance(argument, ctypes.Structure):
        return ctypes.addressof(argument)
    return int(pointer(argument) if getattr(argument, "ndim", 0) else argument)


def load(package: str) -> machine.Linked:
    """The code of a package such as `lifestore.engine.kernels`, compiled if need be."""
    with _turns.setdefault((os.getpid(), package), threading.Lock()):
        if package not in _loaded:
            _loaded[package] = machine.Linked(_code_of(package))
        return _loaded[package]


def _code_of(package: str) -> bytes:
    modules = [f"{package}.{path.stem}" for path in _source(package).with_suffix("").glob("*.py")]
    key = sources(*modules, "lifestore.native.compiler") + _numba_version()
    return cached_code(key, lambda: _compile(package))


def sources(*modules: str) -> bytes:
    """The text of the modules, and of all of lifestore's that they take names from."""
    texts: dict[str, bytes] = {}
    waiting = list(modules)
    while waiting:
        if (module := waiting.pop()) not in texts:
            texts[module], imported = _read(module)
            waiting += imported
    return b"".join(text for _, text in sorted(texts.items()))


@cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """Its text, and what it imports. A package has no text, and the names taken from it may be modules."""
    if not (path := _source(module)).exists():
        return b"", []
    text, imported = path.read_bytes(), []
    for origin, names in _IMPORT.findall(text.decode()):
        is_package = not _source(origin).exists()
        imported += [f"{origin}.{name}" for name in re.findall(r"\w+", names)] if is_package else [origin]
    return text, imported


@cache
def _source(module: str) -> Path:
    return _PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")


@cache
def _numba_version() -> bytes:
    """The file that states it. Importing numba, or even `importlib.metadata`, would slow every start."""
    spec = find_spec("numba")
    if not spec or not spec.origin:
        raise LifestoreError("numba is not installed")
    return Path(spec.origin).with_name("_version.py").read_bytes()


def cached_code(key: bytes, build: Callable[[], bytes]) -> bytes:
    """What `build` returned for this key with this processor and llvmlite, building it if need be."""
    folder = Path(os.environ.get("LIFESTORE_CACHE") or platformdirs.user_cache_dir("lifestore"))
    target = repr((sys.platform, machine.processor(), machine.lanes(), llvmlite.__version__))
    path = folder / f"{sha256(key + target.encode()).hexdigest()[:32]}.o"
    with suppress(OSError):
        saved = path.read_bytes()
        if sha256(saved[_CHECKSUM_BYTES:]).digest() == saved[:_CHECKSUM_BYTES]:
            return saved[_CHECKSUM_BYTES:]
    code = build()
    with suppress(OSError):  # Without a writable folder, each process compiles for itself.
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(sha256(code).digest() + code)
    return code


def _compile(package: str) -> bytes:
    logging.getLogger("lifestore").info("Compiling the %s kernels, once only...", package.split(".")[1])
    # The compiler optimises the whole module at the end; numba doing it for each function wastes seconds.
    settings = {"NUMBA_OPT": "0", "NUMBA_DISABLE_JIT": "0", "NUMBA_BOUNDSCHECK": "0"}
    environment = os.environ | settings | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    command = [sys.executable, "-P", "-m", "lifestore.native.compiler", package]
    process = subprocess.run(command, env=environment, capture_output=True, stdin=subprocess.DEVNULL)
    if process.returncode:
        raise LifestoreError(f"could not compile {package}:\n{process.stderr.decode(errors='replace')}")
    return process.stdout
