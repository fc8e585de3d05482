"""All that is used of numba's private interfaces. Check it before raising numba's bound in pyproject.toml."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core.registry import cpu_target
from numba.core.typing.templates import AttributeTemplate

BARE_OPTIONS = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
"""For code that needs neither numba's runtime nor Python's."""


def type_attributes(owner: type, resolve: Callable[[Any, str], Any]) -> None:
    """Lets `resolve` give the type of any attribute of a numba type."""
    template = {"key": owner, "generic_resolve": staticmethod(resolve)}
    extending.infer_getattr(type("Attributes", (AttributeTemplate,), template))


def add_c_wrapper(module: Any, name: str, dispatcher: Any) -> None:
    """Gives a compiled function the C calling convention, with an int64 for its result."""
    (compiled,) = dispatcher.overloads.values()
    context, description, word = cpu_target.target_context, compiled.fndesc, ir.IntType(64)
    arguments = [context.get_value_type(kind) for kind in description.argtypes]
    wrapper = ir.Function(module, ir.FunctionType(word, arguments), name)
    builder = ir.IRBuilder(wrapper.append_basic_block())
    callee = context.declare_function(module, description)
    _, result = context.call_conv.call_function(
        builder, callee, description.restype, description.argtypes, wrapper.args
    )
    returns_nothing = description.restype == types.none
    builder.ret(
        word(0) if returns_nothing else context.cast(builder, result, description.restype, types.int64)
    )
