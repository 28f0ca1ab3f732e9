"""`/api`: what `ask` and `search` give, and what the page needs to show it."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel, ConfigDict, Field

from domainlm.errors import InputError
from domainlm.passages import Answer, Passage
from domainlm.retrieval.index import MAX_TOP, TOP, Window
from domainlm.retrieval.query import MAX_QUESTION
from domainlm.retrieval.sources import MAX_CHARACTERS
from domainlm.server.desk import TheDesk
from domainlm.server.jobs import OwnJob
from domainlm.server.responses import as_events, as_json

MAX_FILTERS = 100
MAX_LISTED = 200
MAX_WINDOW = 200_000  # Characters.

Name = Annotated[str, Field(max_length=4_096)]

router = APIRouter(prefix="/api")


class Body(BaseModel):
    """A misspelt filter must not widen a search unnoticed."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Question(Body):
    question: str = Field(max_length=MAX_QUESTION)
    documents: list[Name] = Field(default=[], max_length=MAX_FILTERS)
    """Only these ids, patterns or parts of ids."""
    where: dict[Name, Name] = Field(default={}, max_length=MAX_FILTERS)
    """Only documents with this metadata."""


class Search(Question):
    top: int = Field(default=TOP, ge=1, le=MAX_TOP)


class Ask(Question):
    strategy: Name | None = None
    """One of those that /api/about lists."""
    quote_only: bool = False
    """Answer in quotations, though the server has a model."""


class Listing(Body):
    words: str = Field(default="", max_length=200)
    """Only ids that hold each of these, in any letter case."""


class Stretch(Body):
    document: Name
    source: Name | None = None
    """Tells apart two documents with one id. It is compared with the index's record, and never opened."""
    start: int = Field(default=0, ge=0, le=MAX_CHARACTERS)
    length: int = Field(default=MAX_WINDOW, ge=1, le=MAX_WINDOW)


@dataclass(frozen=True)
class Answered(Answer):
    error: None = None


@dataclass(frozen=True)
class Found:
    question: str
    passages: list[Passage]
    error: None = None


@dataclass(frozen=True)
class Listed:
    documents: list[str]
    total: int
    """With those past the limit of the list."""


@dataclass(frozen=True)
class Offered:
    name: str
    title: str
    domain: str
    description: str


@dataclass(frozen=True)
class About:
    documents: int | None
    model: str | None
    strategies: list[Offered]
    """The default comes first."""


@router.post("/ask", response_model=Answered)
async def ask(body: Ask, desk: TheDesk, job: OwnJob) -> Response:
    """What `domainlm ask --json` prints."""
    return as_json(await job.result(partial(desk.ask, job, **dict(body))))


@router.post("/ask/events", response_class=Response, responses={200: {"content": {"text/event-stream": {}}}})
async def ask_with_progress(body: Ask, desk: TheDesk, job: OwnJob) -> Response:
    """Events of `{"stage", "tokens"}`, and then one of `{"answer"}` or `{"error"}`."""
    return as_events(await job.news(lambda: job.tell({"answer": desk.ask(job, **dict(body), tell=job.tell)})))


@router.post("/search", response_model=Found)
async def search(body: Search, desk: TheDesk, job: OwnJob) -> Response:
    """What `domainlm search --json` prints."""
    return as_json(Found(body.question, await job.result(partial(desk.search, job, **dict(body)))))


@router.post("/source", response_model=Window)
def source(body: Stretch, desk: TheDesk) -> Response:
    """A stretch of a document's indexed text. Offsets count Unicode code points."""
    try:
        return as_json(desk.index().window(body.document, body.source, body.start, body.start + body.length))
    except InputError:
        raise HTTPException(404, "The index holds no such document.") from None


@router.post("/documents")
def documents(body: Listing, desk: TheDesk) -> Listed:
    """The documents' ids, in alphabetical order."""
    words = body.words.casefold().split()
    ids = {id for id, _ in desk.index().documents() if all(map(id.casefold().__contains__, words))}
    return Listed(sorted(ids, key=str.casefold)[:MAX_LISTED], len(ids))


@router.get("/about")
def about(desk: TheDesk) -> About:
    """What is served."""
    strategies = [
        Offered(name, one.approach or name, one.domain, one.description) for name, one in desk.strategies.items()
    ]
    count = desk.index().stored.record.documents if desk.has_index else None
    return About(count, desk.model.name if desk.model else None, strategies)
