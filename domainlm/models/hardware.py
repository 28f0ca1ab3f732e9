"""The device and precision to compute in, and the memory that there is."""

import re
import resource
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import torch

from domainlm.errors import InputError
from domainlm.models.options import Device, Precision
from domainlm.progress import log


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype

    @property
    def is_gpu(self) -> bool:
        return self.device.type == "cuda"

    def __str__(self) -> str:
        name = "GPU" if self.is_gpu else "CPU"
        if self.device.index is not None:  # A GPU that is only planned for has no number.
            name = torch.cuda.get_device_name(self.device)
        return f"{name}, {str(self.dtype).removeprefix('torch.')}"

    def held_memory(self) -> int:
        return torch.cuda.memory_allocated(self.device) if self.is_gpu else psutil.Process().memory_info().rss

    def usable_memory(self, processes: int = 1) -> int:
        """The most that this process could hold, counting what it holds already. `processes` share a CPU's."""
        if self.is_gpu:
            return torch.cuda.mem_get_info(self.device)[0] + torch.cuda.memory_reserved(self.device)
        usable: int = psutil.virtual_memory().available // processes + self.held_memory()
        with suppress(OSError, ValueError):  # A container's limit; the file says "max" if it has none.
            usable = min(usable, int(Path("/sys/fs/cgroup/memory.max").read_text()) // processes)
        return usable

    def peak_memory(self) -> int:
        if self.is_gpu:
            return torch.cuda.max_memory_allocated(self.device)
        if sys.platform == "linux":
            # getrusage would also count the peak of the process that started this one.
            return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def choose_hardware(device: Device = "auto", precision: Precision = "auto") -> Hardware:
    """A GPU if there is one, and bfloat16 where it is native: emulated, it is far slower than float32."""
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("The device is set to cuda, but torch sees no GPU. Install a CUDA build, or use the CPU.")
    if device != "cpu" and torch.cuda.is_available():
        chosen, native = torch.device("cuda", torch.cuda.current_device()), torch.cuda.is_bf16_supported(False)
    else:
        if device == "auto" and torch.version.cuda is None and shutil.which("nvidia-smi"):
            log.warning("This machine has an NVIDIA driver, but torch is a CPU build. Install a CUDA build to use it.")
        chosen, native = torch.device("cpu"), cpu_has("avx512_bf16") or cpu_has("amx_bf16")
    half = native if precision == "auto" else precision == "bfloat16"
    return Hardware(chosen, torch.bfloat16 if half else torch.float32)


def cpu_has(feature: str) -> bool:
    features: dict[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()  # An older torch cannot say.
    return bool(features.get(feature))
