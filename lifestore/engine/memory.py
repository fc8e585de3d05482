"""Memory for the cache: how much there is, and regions that take none until they are touched."""

import mmap
import resource
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

# Linux must not count untouched addresses as promised memory. Python names the flag only from 3.13.
_NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000 if sys.platform == "linux" else 0)
_CGROUPS = Path("/sys/fs/cgroup")
_CGROUP_FILES = ("memory.max", "memory.stat", "anon"), ("memory.limit_in_bytes", "memory.stat", "total_rss")


class Region:
    """A zeroed, page-aligned array."""

    def __init__(self, dtype: DTypeLike, count: int, *, huge_pages: bool = False) -> None:
        size = np.dtype(dtype).itemsize * count
        self._map = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _NO_RESERVE)
        if huge_pages and hasattr(mmap, "MADV_HUGEPAGE"):
            with suppress(OSError):
                self._map.madvise(mmap.MADV_HUGEPAGE)
        self.array: NDArray[Any] = np.frombuffer(self._map, dtype)


def available() -> int:
    """The bytes that this process can really have, inside its container's and its own limits."""
    import psutil

    limits = [psutil.virtual_memory().available, *_cgroup_headroom()]
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    if address_space != resource.RLIM_INFINITY:
        # The cache reserves several times the addresses that it will use.
        limits.append((address_space - psutil.Process().memory_info().vms) // 8)
    return min(limits)


def _cgroup_headroom() -> list[int]:
    """What is left in each enclosing control group. Cached files do not count, as they can be dropped."""
    headroom = []
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            group = Path(path.lstrip("/"))
            for folder in (_CGROUPS / controllers / part for part in (group, *group.parents)):
                for limit, statistics, held in _CGROUP_FILES:
                    with suppress(OSError, ValueError):  # No such controller, or a limit of "max".
                        most = int((folder / limit).read_text())
                        counters = (folder / statistics).read_text().split()
                        headroom.append(most - int(counters[counters.index(held) + 1]))
    return headroom
