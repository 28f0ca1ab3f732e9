"""Starting a team on this machine. Its processes meet in a private file, where torchrun would open a public port."""

import os
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import get_context
from multiprocessing.queues import SimpleQueue
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch.multiprocessing.spawn import ProcessExitedException, ProcessRaisedException, start_processes

from domainlm.errors import Failure
from domainlm.models.options import Device
from domainlm.progress import log, log_to_stderr
from domainlm.train.stopping import deferred_stop
from domainlm.train.team import Team, join

POLL_SECONDS = 0.1
GRACE_SECONDS = 10  # After one process has failed, the others have this long to end by themselves.


def launch(work: Callable[[Team], object], size: int, device: Device) -> None:
    """Do `work` in `size` new processes. If one fails or dies, all stop, and its failure is raised here."""
    failures: SimpleQueue[BaseException] = get_context("spawn").SimpleQueue()
    with TemporaryDirectory() as folder, deferred_stop() as stop:
        arguments = (work, size, device, Path(folder, "meeting").as_uri(), log.getEffectiveLevel(), failures)
        members, told = start_processes(_member, arguments, size, join=False), False
        try:
            while not members.join(POLL_SECONDS, GRACE_SECONDS):
                if stop.is_set() and not told:
                    told = True
                    for process in members.processes:
                        with suppress(ProcessLookupError):
                            os.kill(process.pid, signal.SIGINT)
        except (ProcessExitedException, ProcessRaisedException) as error:
            if not failures.empty():
                raise failures.get() from None
            if stop.is_set():
                raise KeyboardInterrupt from None
            if isinstance(error, ProcessRaisedException):
                raise
            raise Failure(f"Training stopped, as {error}. Run the same command to resume.") from None
        finally:
            for process in members.processes:
                process.kill()


def _member(
    rank: int,
    work: Callable[[Team], object],
    size: int,
    device: Device,
    meeting_place: str,
    level: int,
    failures: "SimpleQueue[BaseException]",
) -> None:
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(size), LOCAL_WORLD_SIZE=str(size))
    torch.set_num_threads(max(torch.get_num_threads() // size, 1))
    log_to_stderr(level)
    try:
        with join(device, meeting_place) as team:
            work(team)
    except (Failure, OSError, KeyboardInterrupt) as error:
        failures.put(error)
        raise SystemExit(1) from None
