"""The tile stepper: the only code that depends on the rule, and so the only code compiled for each one.

`step(rows, count, generations, parity)` takes `count` rows of `machine.lanes()` words. Each lane is a
separate strip, 64 cells wide, with column x at bit x. Each generation, row i becomes the next state of
row i + 1: two rows are lost, and one more column on each side is meaningless. `parity` is that of the first
generation, and matters only to rules that alternate between two tables.
"""

from functools import cache

import llvmlite.binding as llvm

from lifestore.native import machine
from lifestore.native.library import cached_code, sources

_SYMBOL = "lifestore_step"


def stepper(phases: tuple[int, ...]) -> int:
    """The address of the stepper for a rule's transition tables."""
    return _linked(phases).address(_SYMBOL)


@cache
def _linked(phases: tuple[int, ...]) -> machine.Linked:
    def build() -> bytes:
        from lifestore.stepper.code import stepper_module

        ternary = machine.lanes() == 8 and machine.has_avx512()
        module = llvm.parse_assembly(stepper_module(_SYMBOL, phases, machine.lanes(), ternary=ternary))
        return machine.object_code(module, vectorize=False)

    key = sources("lifestore.stepper.code", "lifestore.native.machine") + repr(phases).encode()
    return machine.Linked(cached_code(key, build))
