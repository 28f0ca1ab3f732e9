"""A matrix product for use inside a numba kernel, on the CPU's own dot-product instructions.

A library's product cannot be called between a kernel's loops, on operands that are still in the cache, and it pays more
for a call than a small product takes.

An instruction takes a word from each operand: two bfloat16s, or four bytes, that follow each other along the sum. It
adds their dot product to a float32 or an int32, in each lane of a register. LLVM finds it in no loop, so this one loop
is written in LLVM's own terms.
"""

from typing import Any

import numba
import torch
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor

from domainlm.models.hardware import cpu_has

# With AMX, the library's products are several times as fast as these instructions. And LLVM would abort on them if
# numba had been told to compile for another CPU than this one.
IS_NATIVE = cpu_has("avx512_bf16") and cpu_has("avx512_vnni") and not (cpu_has("amx_bf16") or numba.config.CPU_NAME)
LANES = 16

_FLOATS, _WORDS, _HALVES = (ir.VectorType(kind, LANES) for kind in (ir.FloatType(), ir.IntType(32), ir.IntType(16)))
# By the number of values in a word: the instruction, and what it adds to.
_INSTRUCTIONS = {2: ("llvm.x86.avx512bf16.dpbf16ps.512", _FLOATS), 4: ("llvm.x86.avx512.vpdpbusd.512", _WORDS)}
_index = cgutils.intp_t


def suit(*matrices: Tensor) -> bool:
    """Whether `multiply` can take these. It checks no bounds itself."""
    return IS_NATIVE and all(m.dtype == torch.bfloat16 and not (m.shape[0] | m.shape[1]) % LANES for m in matrices)


@intrinsic  # type: ignore[untyped-decorator]
def multiply(_: Any, out: Any, a: Any, b: Any, start: Any) -> Any:
    """out = a @ b + start, where `start` may be None. Each matrix has contiguous rows, and `out` sides of whole LANES.

    `a` is in bfloat16, and `b` in bfloat16 or already in words, [length / 2, columns]. `start` is in float32, and
    `out` in either. Or `a` is in int8, `b` in words of unsigned bytes, [length / 4, columns], and `out` in int32.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pairs = zip(signature.args, values, strict=True)
        matrices = [None if kind == numba.none else _Matrix(context, builder, kind, value) for kind, value in pairs]
        height, width = matrices[0].shape  # type: ignore[union-attr]
        paired = builder.and_(width, _index(-2 * LANES))
        # Sixteen sums at a time hide the instruction's latency. Two registers across take fewer loads than one.
        for first, last, rows, registers in ((_index(0), paired, 8, 2), (paired, width, 16, 1)):
            with (
                cgutils.for_range_slice(builder, first, last, _index(registers * LANES)) as (left, _),
                cgutils.for_range_slice(builder, _index(0), height, _index(rows)) as (top, _),
            ):
                _emit_tile(builder, matrices, top, left, rows, registers)

    return numba.void(out, a, b, start), generate


def _emit_tile(builder: Any, matrices: list[Any], top: Any, left: Any, rows: int, registers: int) -> None:
    """A part of the product that is small enough for its sums to stay in registers."""
    out, a, b, start = matrices
    name, vector = _INSTRUCTIONS[a.per_word]
    dot = cgutils.get_or_insert_function(builder.module, ir.FunctionType(vector, [vector, _WORDS, _WORDS]), name)
    tops = [builder.add(top, _index(i)) for i in range(rows)]
    lefts = [builder.add(left, _index(j * LANES)) for j in range(registers)]
    sums = {
        (i, j): cgutils.alloca_once_value(builder, start.read(i, j, vector) if start else vector(None))
        for i in tops
        for j in lefts
    }
    with cgutils.for_range_slice(builder, _index(0), a.shape[1], _index(a.per_word)) as (k, word):
        across = {j: b.read_words(word, j) for j in lefts}
        for i in tops:
            repeated = a.read_repeated_word(i, k)
            for j in lefts:
                builder.store(builder.call(dot, [builder.load(sums[i, j]), across[j], repeated]), sums[i, j])
    for (i, j), total in sums.items():
        out.write_sums(i, j, builder.load(total))


class _Matrix:
    """Emits the moves between a 2-dimensional array and a register."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self.context, self.builder, self.kind = context, builder, kind
        self.array = context.make_array(kind)(context, builder, value)
        self.shape, self.per_word = cgutils.unpack_tuple(builder, self.array.shape), 32 // kind.dtype.bitwidth

    def read_repeated_word(self, row: Any, column: Any) -> Any:
        word = self.read(row, column, ir.VectorType(ir.IntType(32), 1))
        return self.builder.shuffle_vector(word, word, _WORDS(None))

    def read_words(self, word: Any, column: Any) -> Any:
        if self.per_word == 1:
            return self.read(word, column, _WORDS)
        even = self.builder.add(word, word)
        rows = [self.read(row, column, _HALVES) for row in (even, self.builder.add(even, _index(1)))]
        interleaved = [lane + row * LANES for lane in range(LANES) for row in (0, 1)]
        order = ir.VectorType(ir.IntType(32), len(interleaved))(interleaved)
        return self.builder.bitcast(self.builder.shuffle_vector(*rows, order), _WORDS)

    def write_sums(self, row: Any, column: Any, sums: Any) -> None:
        if self.per_word == 2:
            words = self.builder.add(self.builder.bitcast(sums, _WORDS), _WORDS([0x8000] * LANES))
            sums = self.builder.trunc(self.builder.lshr(words, _WORDS([16] * LANES)), _HALVES)
        self.builder.store(sums, self._address(row, column, sums.type), align=1)

    def read(self, row: Any, column: Any, vector: Any) -> Any:
        return self.builder.load(self._address(row, column, vector), align=1)

    def _address(self, row: Any, column: Any, vector: Any) -> Any:
        element = cgutils.get_item_pointer(self.context, self.builder, self.kind, self.array, [row, column])
        return self.builder.bitcast(element, vector.as_pointer())
