"""The arithmetic of a step, for each kind of device. The autograd functions around it are shared.

`portable` says what each kernel computes, in torch. A CPU spends a third of a step on torch's many passes over memory,
so `cpu` does the same a row at a time. Where it has the instructions for `tiles`, its products are our own too.
"""

from types import ModuleType

from torch import Tensor

from domainlm.train.fast.kernels import portable


def kernels_for(tensor: Tensor) -> ModuleType:
    if not tensor.is_cpu:
        return portable
    from domainlm.train.fast.kernels import cpu  # numba takes 130 MB, which a GPU's run has no use for.

    return cpu
