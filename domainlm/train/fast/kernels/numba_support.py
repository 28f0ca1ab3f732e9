"""What a numba kernel needs to work on torch's tensors: their threads, bfloat16, and an exp that vectorises."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from numba.core import event
from numba.extending import intrinsic
from torch import Tensor

from domainlm.progress import log

F = np.float32  # numba takes a bare literal for a float64, which would halve a loop's width.
HIDDEN = F(-1e30)  # Fast arithmetic may assume that nothing is infinite.
# Where LLVM may reorder arithmetic, code that numba has just compiled does it in another order than the same code from
# its cache, and a resumed run would not log quite the same losses. So only `plus` may, and in float64.
SUM = np.float64(0)
_OPTIONS: dict[str, Any] = {"fastmath": {"nnan", "ninf", "nsz", "arcp", "contract"}, "error_model": "numpy"}
inline: Callable[..., Any] = numba.njit(forceinline=True, **_OPTIONS)

# With OpenMP the kernels run on torch's own threads, where another pool would fight them for the cores.
numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]
_threads = torch.get_num_threads()
numba.set_num_threads(min(_threads, numba.get_num_threads()))
torch.set_num_threads(_threads)  # Starting numba's threads resets OpenMP's count.


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the wait, the first time that numba finds nothing in its cache."""

    is_given = False

    def on_start(self, compiling: Any) -> None:
        if not self.is_given and compiling.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.is_given = True
            log.info("Compiling kernels for this CPU. Later runs will find them ready.")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Notice())


def kernel(loops: Callable[..., None]) -> Callable[..., None]:
    """Compile a function of arrays, and have it take contiguous tensors.

    The machine code is kept beside the .pyc until the function's own file changes. After a change here or in `tiles`,
    delete that folder.
    """
    compiled = numba.njit(parallel=True, cache=True, **_OPTIONS)(loops)

    def as_array(tensor: Tensor) -> Any:
        return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor.detach()).numpy()

    return lambda *arguments: compiled(*(as_array(a) if isinstance(a, Tensor) else a for a in arguments))


@inline
def load(value: Any) -> Any:
    """An element as a float32. numpy has no bfloat16, so a uint16 stands for one: the top half of a float32."""
    return np.uint32(np.uint32(value) << 16).view(np.float32) if isinstance(value, np.uint16) else F(value)


@inline
def store(array: Any, index: Any, value: Any) -> None:
    """Write a float32 into an array, rounding to the nearest bfloat16 where the array holds those."""
    if isinstance(array[index], np.uint16):
        array[index] = (F(value).view(np.uint32) + 0x8000) >> 16
    else:
        array[index] = value


@inline
def dot(a: Any, b: Any) -> Any:
    total = SUM
    for j in range(len(a)):
        total = plus(total, load(a[j]) * load(b[j]))
    return F(total)


@inline
def fill(row: Any, value: Any) -> None:
    """In a kernel, numba would make another parallel loop of `row[:] = value`, which is slow to compile."""
    for j in range(len(row)):
        row[j] = value


@inline
def transpose(turned: Any, matrix: Any) -> None:
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            turned[j, i] = matrix[i, j]


@intrinsic  # type: ignore[untyped-decorator]
def larger(_: Any, a: Any, b: Any) -> Any:
    """max(a, b) of float32s. A loop that keeps the built-in max is not vectorised."""

    def generate(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *pair, flags=["fast"]), *pair, flags=["fast"])

    return numba.float32(numba.float32, numba.float32), generate


@intrinsic  # type: ignore[untyped-decorator]
def plus(_: Any, total: Any, term: Any) -> Any:
    """A step of a sum that starts from SUM, in whatever order lets its loop be vectorised."""

    def generate(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
        return builder.fadd(*pair, flags=["fast"])

    return numba.float64(numba.float64, numba.float64), generate


@inline
def exp(x: Any) -> Any:
    """exp(x) = 2ⁿ exp(r), with r small enough for seven terms of the series to fill a float32. Under e⁻⁶⁰ it is 0."""
    bounded = min(x, F(88))
    n = np.rint(bounded * F(1 / np.log(2)))
    r = bounded - n * F(np.log(2))
    series = F(1) + r * (F(1) + r * (F(1 / 2) + r * (F(1 / 6) + r * (F(1 / 24) + r * (F(1 / 120) + r * F(1 / 720))))))
    return series * np.int32((np.int32(n) + 127) << 23).view(np.float32) if x > F(-60) else F(0)
