"""A base that is too large for one device: FSDP2 splits its layers, and gathers each one while it is needed.

Only the frozen matrices are split. The adapter stays whole on every device, so the optimiser and the checkpoint are
those of one process.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from transformers import PreTrainedModel

from domainlm.models.hardware import Hardware
from domainlm.train.team import Team


def layers_of(model: PreTrainedModel) -> list[nn.Module]:
    return list(next(module for module in model.base_model.children() if isinstance(module, nn.ModuleList)))


def shard(mapped: PreTrainedModel, hardware: Hardware, team: Team) -> PreTrainedModel:
    """Take this process's part of a model that is still mapped from its files, a layer at a time."""
    mesh = init_device_mesh(hardware.device.type, (team.size,))
    split = {parameter for layer in layers_of(mapped) for parameter in layer.parameters() if parameter.ndim > 1}
    whole = set(mapped.parameters()) - split
    del split
    for parameter in whole:
        parameter.data = parameter.data.to(hardware.device, hardware.dtype, copy=True)
    for buffer in mapped.buffers():
        buffer.data = buffer.data.to(hardware.device)
    for layer in layers_of(mapped):
        for parameter in layer.parameters():
            parameter.data = parameter.data.to(hardware.device, hardware.dtype)
        fully_shard(layer, mesh=mesh, reshard_after_forward=True, ignored_params=whole)
    # The root holds nothing. It lets a layer be gathered while the one before it computes.
    fully_shard(mapped.base_model, mesh=mesh, ignored_params=whole)
    return mapped


@contextmanager
def lockstep(model: PreTrainedModel, team: Team, idle: Callable[[], object]) -> Iterator[None]:
    """Let each process run as many forward passes as it likes. One that is done runs `idle` ones."""
    idle = torch.no_grad()(idle)
    idle()  # FSDP makes its buffers in its first pass. Made in inference mode, they could not be used in training.
    with model.base_model.register_forward_pre_hook(lambda *_: team.gather(True) and None, prepend=True):
        yield
    while any(team.gather(False)):
        idle()
