"""Writes a rule's tile stepper in LLVM's vector types, which LLVM lowers to the host's instructions."""

from typing import Any, NamedTuple

from llvmlite import ir

from lifestore.stepper.circuit import Gate, circuit

WORD = ir.IntType(64)
TABLE = ir.IntType(32)
TERNARY_LOGIC = "llvm.x86.avx512.pternlog.q.512"
ODD_OF_THREE, MOST_OF_THREE = 0x96, 0xE8
# Three rows rotate through the loop, so three copies of its body need no register moves.
UNROLLED_ROWS = 3


class Row(NamedTuple):
    """A row of cells and what the rows above and below reuse of it. LLVM drops what a rule does not need."""

    west: Any
    centre: Any
    east: Any
    sides_ones: Any
    sides_twos: Any
    ones: Any
    twos: Any


def stepper_module(name: str, phases: tuple[int, ...], lanes: int, *, ternary: bool) -> str:
    """`ternary` is for eight lanes in AVX-512, which has an instruction for any function of three inputs."""
    module = ir.Module()
    vector = ir.VectorType(WORD, lanes)
    function = ir.Function(
        module, ir.FunctionType(ir.VoidType(), [vector.as_pointer(), WORD, WORD, WORD]), name
    )
    if ternary:
        ir.Function(module, ir.FunctionType(vector, [vector, vector, vector, TABLE]), TERNARY_LOGIC)
    rows, count, generations, parity = function.args
    start, loop, body, done = (function.append_basic_block() for _ in range(4))
    builder = ir.IRBuilder(start)
    builder.branch(loop)

    builder.position_at_end(loop)
    generation = builder.phi(WORD)
    generation.add_incoming(WORD(0), start)
    builder.cbranch(builder.icmp_signed("<", generation, generations), body, done)

    builder.position_at_end(body)
    following = builder.add(generation, WORD(1))
    remaining = builder.sub(count, builder.mul(following, WORD(2)))
    phase = builder.switch(builder.urem(builder.add(generation, parity), WORD(len(phases))), done)
    finished = function.append_basic_block()
    for index, table in enumerate(phases):
        block = function.append_basic_block()
        phase.add_case(WORD(index), block)
        builder.position_at_end(block)
        _one_generation(builder, circuit(table), rows, remaining, finished)

    builder.position_at_end(finished)
    generation.add_incoming(following, finished)
    builder.branch(loop)
    builder.position_at_end(done)
    builder.ret_void()
    return str(module)


def _one_generation(builder: Any, rule: Gate, rows: Any, count: Any, finished: Any) -> None:
    """rows[i] = the next state of rows[i + 1], for i below `count`."""
    first_rows = [WORD(0), *_read_row(builder, rows, WORD(0)), *_read_row(builder, rows, WORD(1))]
    before, loop = builder.block, builder.append_basic_block()
    builder.branch(loop)
    builder.position_at_end(loop)
    carried = [builder.phi(value.type) for value in first_rows]
    index, above, middle = (
        carried[0],
        Row(*carried[1 : 1 + len(Row._fields)]),
        Row(*carried[-len(Row._fields) :]),
    )
    for _ in range(UNROLLED_ROWS):
        row = builder.append_basic_block()
        builder.cbranch(builder.icmp_signed("<", index, count), row, finished)
        builder.position_at_end(row)
        below = _read_row(builder, rows, builder.add(index, WORD(2)))
        cells = _evaluate(builder, rule, _inputs(builder, above, middle, below))
        builder.store(cells, builder.gep(rows, [index]), align=8)
        index, above, middle = builder.add(index, WORD(1)), middle, below
    for phi, first, later in zip(carried, first_rows, [index, *above, *middle], strict=True):
        phi.add_incoming(first, before)
        phi.add_incoming(later, builder.block)
    builder.branch(loop)


def _read_row(builder: Any, rows: Any, index: Any) -> Row:
    centre = builder.load(builder.gep(rows, [index]), align=8)
    one = centre.type([1] * centre.type.count)
    west, east = builder.shl(centre, one), builder.lshr(centre, one)
    sides_ones, sides_twos = _half_adder(builder, west, east)
    return Row(west, centre, east, sides_ones, sides_twos, *_full_adder(builder, west, east, centre))


def _half_adder(builder: Any, left: Any, right: Any) -> tuple[Any, Any]:
    return builder.xor(left, right), builder.and_(left, right)


def _full_adder(builder: Any, first: Any, second: Any, third: Any) -> tuple[Any, Any]:
    # LLVM would find neither function, since the two share a gate.
    if ternary := builder.module.globals.get(TERNARY_LOGIC):
        total, carry = (
            builder.call(ternary, [first, second, third, TABLE(table)])
            for table in (ODD_OF_THREE, MOST_OF_THREE)
        )
        return total, carry
    partial, first_carry = _half_adder(builder, first, second)
    total, second_carry = _half_adder(builder, partial, third)
    return total, builder.or_(first_carry, second_carry)


def _inputs(builder: Any, above: Row, middle: Row, below: Row) -> dict[Gate, Any]:
    values = dict(zip(("nw", "n", "ne"), above[:3], strict=True))
    values.update(zip(("w", "centre", "e"), middle[:3], strict=True))
    values.update(zip(("sw", "s", "se"), below[:3], strict=True))
    values["ones"], carry = _full_adder(builder, above.ones, middle.sides_ones, below.ones)
    twos, values["high_fours"] = _full_adder(builder, above.twos, middle.sides_twos, below.twos)
    values["twos"], values["low_fours"] = _half_adder(builder, twos, carry)
    return {("false",): middle.centre.type(None)} | {("input", name): value for name, value in values.items()}


def _evaluate(builder: Any, gate: Gate, values: dict[Gate, Any]) -> Any:
    if gate not in values:
        operation = {"not": builder.not_, "and": builder.and_, "or": builder.or_, "xor": builder.xor}[gate[0]]
        values[gate] = operation(*(_evaluate(builder, operand, values) for operand in gate[1:]))
    return values[gate]
