"""A request's work, on a thread, so that the event loop stays free. It ends when its client leaves."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Annotated, Any, TypeVar

from fastapi import Depends, HTTPException, Request

MAX_JOBS = 64  # Waiting or running.

T = TypeVar("T")


class Departed(HTTPException):
    """Unwinds the work of a client that has left. Nobody reads the reply."""

    def __init__(self) -> None:
        super().__init__(499, "The client closed the connection.")


class Jobs:
    """Most of these threads only wait, for the one that searches or for the model's."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(MAX_JOBS, "domainlm-job")
        self._open: set[Future[Any]] = set()
        self.are_stopping = False

    def __len__(self) -> int:
        return len(self._open)

    def stop(self) -> None:
        self.are_stopping = True

    def start(self, work: Callable[[], T]) -> Future[T]:
        if len(self) >= MAX_JOBS:
            raise HTTPException(503, f"The server is busy with {MAX_JOBS} requests. Try again.", {"Retry-After": "2"})
        self._open.add(future := self._threads.submit(work))
        future.add_done_callback(self._open.discard)
        return future


class Job:
    """`check` and `tell` are for the work to call, and the rest for the request's handler."""

    def __init__(self, request: Request) -> None:
        self._request, self._loop = request, asyncio.get_running_loop()
        self._jobs: Jobs = request.app.state.jobs
        self._news: asyncio.Queue[Any] = asyncio.Queue()
        self.is_over = False

    def check(self) -> None:
        if self.is_over:
            raise Departed
        if self._jobs.are_stopping:
            raise HTTPException(503, "The server is stopping.")

    def tell(self, news: Any) -> None:
        self.check()
        self._loop.call_soon_threadsafe(self._news.put_nowait, news)

    async def result(self, work: Callable[[], T]) -> T:
        return await self._unless_left(asyncio.wrap_future(self._jobs.start(work)))

    async def news(self, work: Callable[[], object]) -> AsyncIterator[Any]:
        """What the work tells. The first is awaited here, so that an early failure still sets the status."""
        done = asyncio.wrap_future(self._jobs.start(work))
        done.add_done_callback(self._end)

        async def all_from(news: Any) -> AsyncIterator[Any]:
            while news is not done:
                yield news
                news = await self._news.get()  # A streaming response watches the connection itself.
            done.result()

        first = await self._unless_left(asyncio.ensure_future(self._news.get()))
        if first is done:
            done.result()
        return all_from(first)

    def _end(self, done: asyncio.Future[Any]) -> None:
        done.exception()  # Or asyncio logs it, if the client has left.
        self._news.put_nowait(done)

    async def _unless_left(self, waited: asyncio.Future[T]) -> T:
        # The body has been read, so the next message is that the connection has closed.
        left: asyncio.Future[Any] = asyncio.ensure_future(self._request.receive())
        try:
            await asyncio.wait([waited, left], return_when=asyncio.FIRST_COMPLETED)
            if not waited.done():
                raise Departed
            return waited.result()
        finally:
            left.cancel()
            waited.cancel()


async def _job(request: Request) -> AsyncIterator[Job]:
    """FastAPI resumes this once the response has ended, in whatever way."""
    job = Job(request)
    try:
        yield job
    finally:
        job.is_over = True


OwnJob = Annotated[Job, Depends(_job)]
