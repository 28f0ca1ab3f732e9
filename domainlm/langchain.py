"""domainlm in LangChain: the index as a retriever, the assistant as a tool, a model to chat with, and the readers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from threading import Lock
from typing import Annotated, Any, Literal

from langchain_core.callbacks import CallbackManagerForLLMRun, CallbackManagerForRetrieverRun
from langchain_core.document_loaders import BaseLoader
from langchain_core.documents import Document
from langchain_core.exceptions import ContextOverflowError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import ArgsSchema, BaseTool, ToolException
from pydantic import BaseModel, BeforeValidator, Field, PrivateAttr

from domainlm.assistant.asking import Assistant
from domainlm.assistant.presenting import as_text
from domainlm.corpus import prepare
from domainlm.errors import Failure, InputError
from domainlm.models.sharing import SharedModel
from domainlm.passages import Answer, Passage
from domainlm.progress import warn_of
from domainlm.readers import Unreadable
from domainlm.retrieval.index import Index
from domainlm.retrieval.query import check_question
from domainlm.retrieval.sources import locate, read_source
from domainlm.types import Message, Reply, Request

__all__ = ["ChatDomainLM", "DomainLMLoader", "DomainLMRetriever", "DomainLMTool"]


def _or_its_folder(kind: type[Index | Assistant]) -> BeforeValidator:
    return BeforeValidator(lambda value: value if isinstance(value, kind) else kind(value))


class DomainLMRetriever(BaseRetriever):
    """An `Index`, or its folder. `k`, `documents` and `where` are as in a search, and a call may give its own."""

    index: Annotated[Index, _or_its_folder(Index)]
    k: int = 4
    documents: Sequence[str] = ()
    where: Mapping[str, str] = {}

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        _ = self.index.embedder, self.index.reranker  # Or each thread of a batch would load its own.

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **given: Any
    ) -> list[Document]:
        filters = {name: given.get(name, getattr(self, name)) for name in ("documents", "where")}
        return [_as_document(passage) for passage in self.index.search(query, given.get("k", self.k), **filters)]


def _as_document(passage: Passage) -> Document:
    metadata = asdict(passage)
    del metadata["relation"]
    return Document(metadata.pop("text"), id=f"{passage.document}:{passage.start}-{passage.end}", metadata=metadata)


class _Question(BaseModel):
    question: str = Field(description="A whole question. Name the party or the document, if it is known.")


class DomainLMTool(BaseTool):
    """An `Assistant`, or an index's folder. The agent reads the cited answer, and the artifact is the `Answer`."""

    assistant: Annotated[Assistant, _or_its_folder(Assistant)]
    strategy: str | Path | None = None
    documents: Sequence[str] = ()
    where: Mapping[str, str] = {}

    name: str = "ask_documents"
    description: str = (
        "Answers a question from the user's documents, with the file, page and section of each passage that it cites. "
        "It says so if the documents are about something else."
    )
    args_schema: ArgsSchema = _Question
    response_format: Literal["content", "content_and_artifact"] = "content_and_artifact"
    handle_tool_error: bool = True
    _turn: Lock = PrivateAttr(default_factory=Lock)  # An agent makes its calls in threads.

    def _run(self, question: str) -> tuple[str, Answer]:
        try:
            check_question(question)
        except InputError as error:
            raise ToolException(str(error)) from None  # The agent can mend this one.
        with self._turn:
            answer = self.assistant.ask(question, strategy=self.strategy, documents=self.documents, where=self.where)
        return as_text(answer), answer


class ChatDomainLM(BaseChatModel):
    """Any MODEL, or one that is loaded. Calls from several threads, as in `batch`, share a local model's passes."""

    model: Any
    options: Mapping[str, Any] = {}
    """Those of `load_model`."""
    max_tokens: int = 256
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int = 0
    stop: Sequence[str] | None = None
    _shared: SharedModel = PrivateAttr()

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        self._shared = SharedModel(self.model, **self.options)

    @property
    def model_name(self) -> str:
        return self._shared.name

    @property
    def _llm_type(self) -> str:
        return "domainlm"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        """LangChain's cache tells replies apart by these."""
        return {"model_name": self.model_name, "options": dict(self.options), "stop": self.stop, **self._sampling()}

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **given: Any,
    ) -> ChatResult:
        [reply] = self._shared.generate([self._request(messages, stop, given)])
        return ChatResult(generations=[ChatGeneration(message=AIMessage(reply.text, **self._ending(reply)))])

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **given: Any,
    ) -> Iterator[ChatGenerationChunk]:
        written = []
        with closing(self._shared.stream(self._request(messages, stop, given))) as pieces:
            for piece in pieces:
                written.append(piece)
                ending = self._ending(Reply.join(written), chunk_position="last") if piece.finish else {}
                yield ChatGenerationChunk(message=AIMessageChunk(content=piece.text, **ending))

    def _sampling(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("max_tokens", "temperature", "top_p", "seed")}

    def _request(self, messages: list[BaseMessage], stop: list[str] | None, given: Mapping[str, Any]) -> Request:
        if unknown := given.keys() - self._sampling().keys():
            raise InputError(f"ChatDomainLM takes no '{min(unknown)}'. Choose from: {', '.join(self._sampling())}.")
        stops = (self.stop or ()) if stop is None else stop
        return Request([_as_message(one) for one in messages], stop=tuple(stops), **self._sampling() | dict(given))

    def _ending(self, reply: Reply, **fields: Any) -> dict[str, Any]:
        if reply.error:
            raise (ContextOverflowError if reply.finish == "context" else Failure)(f"No reply: {reply.error}.")
        given, written = reply.prompt_tokens, reply.tokens
        return fields | {
            "usage_metadata": {"input_tokens": given, "output_tokens": written, "total_tokens": given + written},
            "response_metadata": {"model_name": self.model_name, "finish_reason": reply.finish},
        }


def _as_message(message: BaseMessage) -> Message:
    plain: Any = convert_to_openai_messages(message)
    role: Any = "system" if plain["role"] == "developer" else plain["role"]
    if role not in ("system", "user", "assistant") or "tool_calls" in plain or not isinstance(plain["content"], str):
        raise InputError("ChatDomainLM reads only text from the system, the user and itself: no tools or images.")
    return Message(role, plain["content"])


class DomainLMLoader(BaseLoader):
    """The documents of a SOURCE, as `index` reads them. `column` names a table's text."""

    def __init__(self, source: str | Path, column: str | None = None) -> None:
        self.source, self.column = locate(source), column

    def lazy_load(self) -> Iterator[Document]:
        failed: list[Unreadable] = []
        has_any = False
        for item in read_source(self.source, self.column, None, prepare):
            if isinstance(item, Unreadable):
                failed.append(item)
                continue
            has_any = True
            yield Document(item.text, id=item.id, metadata=item.metadata | {"document": item.id, "source": item.source})
        if failed and not has_any:
            raise failed[0]
        warn_of(failed, "could not be read")
