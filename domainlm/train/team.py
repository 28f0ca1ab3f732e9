"""The processes of one run, and the few ways in which they act together. A process alone is a team of one."""

import atexit
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from domainlm.errors import Failure, InputError
from domainlm.models.hardware import choose_hardware
from domainlm.models.options import Device
from domainlm.progress import log

T = TypeVar("T")

PATIENCE = timedelta(days=30)


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1
    size_here: int = 1
    """How many of the processes are on this machine."""
    patient: dist.ProcessGroup | None = None
    """A group for long waits. The usual one gives up after minutes, which is how a lost machine is noticed."""

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share(self, items: Sequence[Sized]) -> list[int]:
        """The numbers of the items that fall to this process. Longest first, each goes to whoever has least."""
        loads, mine = [0] * self.size, []
        for number in sorted(range(len(items)), key=lambda number: -len(items[number])):
            rank = loads.index(min(loads))
            loads[rank] += len(items[number])
            mine += [number] * (rank == self.rank)
        return sorted(mine)

    def divide(self, items: Sequence[Sized], work: Callable[[list[int]], Sequence[T]]) -> list[T]:
        """A result for each item. Each process does `work` on the numbers of its share, and learns the rest."""
        mine = self.share(items)
        results = dict(pair for part in self.gather(list(zip(mine, work(mine), strict=True))) for pair in part)
        return [results[number] for number in range(len(items))]

    def gather(self, value: T, group: dist.ProcessGroup | None = None) -> list[T]:
        """Every process's value, by rank."""
        values = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value, group)
        return values

    def add_up(self, tensor: torch.Tensor) -> None:
        if self.size > 1:
            dist.all_reduce(tensor)

    def together(self, work: Callable[[], T]) -> T:
        """Each process does `work`, and waits for the others however long they take. If one fails, all do."""
        try:
            result = work()
        except (Failure, OSError) as error:
            self.gather(error, self.patient)
            raise
        failures: list[Any] = self.gather(None, self.patient)
        for failure in filter(None, failures):
            raise failure
        return result

    def lead(self, work: Callable[[], T]) -> T:
        """The first process does `work` for all."""
        result: Any = self.together(lambda: work() if self.leads else None)
        return self.gather(result)[0]  # type: ignore[no-any-return]

    def in_turn(self, work: Callable[[], T]) -> T:
        """The first process does `work`, and then the others, who find in the cache what it has built."""
        done = self.together(lambda: [work()] if self.leads else [])
        return self.together(lambda: done[0] if done else work())


ALONE = Team()


def started_processes() -> int:
    """How many processes torchrun or `--devices` has started for this run."""
    return int(os.environ.get("WORLD_SIZE", 1))


@contextmanager
def join(device: Device, meeting_place: str = "env://") -> Iterator[Team]:
    """Meet the other processes, as torchrun's variables describe them. Only the first goes on logging."""
    if (size := started_processes()) == 1:
        yield ALONE
        return
    rank, size_here = int(os.environ["RANK"]), int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    level = log.level
    log.setLevel(logging.ERROR if rank else level)
    if is_gpu := choose_hardware(device).is_gpu:
        if size_here > (count := torch.cuda.device_count()):
            raise InputError(f"{size_here} processes need a GPU each, and this machine has {count}. Start fewer.")
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    if size_here == size:
        # Left to themselves, gloo and NCCL listen on the machine's network address.
        loopback = "lo0" if sys.platform == "darwin" else "lo"
        os.environ.update(GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback)
    if not dist.is_initialized():
        dist.init_process_group("nccl" if is_gpu else "gloo", meeting_place, world_size=size, rank=rank)
    # The group stays for any later run. After a failure it is not closed: NCCL would wait for those that wait for it.
    atexit.unregister(dist.destroy_process_group)
    try:
        yield Team(rank, size, size_here, dist.new_group(backend="gloo", timeout=PATIENCE))
        atexit.register(dist.destroy_process_group)
    finally:
        log.setLevel(level)
