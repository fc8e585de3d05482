"""LLVM, set up for this processor: optimises modules and links object code into the process."""

import os
from functools import cache
from typing import Any

import llvmlite.binding as llvm


@cache
def processor() -> tuple[str, str]:
    """The name and features to compile for. numba's variables override the host's."""
    name = os.environ.get("NUMBA_CPU_NAME")
    host_features = "" if name == "generic" else llvm.get_host_cpu_features().flatten()
    return name or llvm.get_host_cpu_name(), os.environ.get("NUMBA_CPU_FEATURES", host_features)


def has_avx512() -> bool:
    return "+avx512f" in processor()[1].split(",")


def _target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu=name, features=features, opt=3, codemodel="jitdefault", jit=True)


def object_code(module: Any, *, vectorize: bool) -> bytes:
    """Optimises a parsed module, in place, and compiles it."""
    machine = _target_machine()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = vectorize
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))


class Linked:
    """Object code that can be called for as long as this object lives."""

    def __init__(self, code: bytes) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()

    def address(self, name: str) -> int:
        return int(self._engine.get_function_address(name))


@cache
def lanes() -> int:
    """How many 64-bit words the tile stepper takes at once. $LIFESTORE_LANES may choose, between 4 and 8."""
    widest = 8 if has_avx512() else 4
    return {"4": 4, "8": 8}.get(os.environ.get("LIFESTORE_LANES", ""), widest)
