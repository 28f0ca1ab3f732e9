"""LangChain's own standard suites, and what they leave out."""

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import ToolMessage
from langchain_tests import integration_tests, unit_tests

from domainlm import InputError, load_model
from domainlm.langchain import ChatDomainLM, DomainLMLoader, DomainLMRetriever, DomainLMTool
from domainlm.types import Message, Request
from tests.models.mock_server import server as server
from tests.readers.build import lines, pdf
from tests.retrieval.conftest import embedder as embedder
from tests.retrieval.conftest import library as library
from tests.retrieval.samples import DOCUMENTS
from tests.tiny import prose

INSURANCE = "How much insurance must Zorblat carry?"


@pytest.fixture(scope="module")
def loaded(tiny_model):
    return load_model(tiny_model(), precision="float32", device="cpu")


class Given:
    """The suites take their arguments from properties, which cannot ask for fixtures."""

    retriever_constructor, retriever_query_example = DomainLMRetriever, INSURANCE
    tool_constructor, tool_invoke_params_example = DomainLMTool, {"question": INSURANCE}
    chat_model_class, supports_model_override = ChatDomainLM, False
    retriever_constructor_params = tool_constructor_params = chat_model_params = None

    @pytest.fixture(autouse=True)
    def arguments(self, library, loaded):
        self.retriever_constructor_params, self.tool_constructor_params = {"index": library}, {"assistant": library}
        self.chat_model_params = {"model": loaded, "seed": 1}


class TestRetriever(Given, integration_tests.RetrieversIntegrationTests): ...


class TestToolUnit(Given, unit_tests.ToolsUnitTests): ...


class TestTool(Given, integration_tests.ToolsIntegrationTests): ...


class TestChatUnit(Given, unit_tests.ChatModelUnitTests): ...


class TestChat(Given, integration_tests.ChatModelIntegrationTests):
    standard_chat_model_params = {"max_tokens": 6}


def test_a_retrieved_document_leads_back_to_its_span(library):
    retriever = DomainLMRetriever(index=library.folder, k=2, documents=["quimby"])
    for found in retriever.invoke("What is the fee?"):
        place = found.metadata
        assert DOCUMENTS["QuimbyFoods.md"][place["start"] : place["end"]] == found.page_content
        assert place.keys() >= {"document", "source", "page", "headings", "score", "related"}
    assert [one.metadata["document"] for one in retriever.invoke("fee", k=1, documents=["Target.md"])] == ["Target.md"]


def test_the_tool_gives_an_agent_the_cited_answer_or_what_to_mend(library):
    def call(question):
        return DomainLMTool(assistant=library).invoke({"type": "tool_call", "id": "1", "args": {"question": question}})

    answered = call(INSURANCE)
    assert "zorblat-supply.md" in answered.content and "$250,000" in answered.content
    assert answered.artifact.status == "quoted"
    assert call("?").status == "error"


def test_the_chat_model_replies_as_the_model_does(loaded):
    chat = ChatDomainLM(model=loaded, max_tokens=9, cache=InMemoryCache())
    texts = [prose(n, 10) for n in range(3)]
    expected = [one.text for one in loaded.generate([Request([Message("user", text)], 9) for text in texts])]
    assert [one.content for one in chat.batch(texts)] == expected
    assert "".join(one.content for one in chat.stream(texts[0])) == expected[0]
    assert chat.invoke(texts[0], max_tokens=2).usage_metadata["output_tokens"] == 2
    with pytest.raises(ContextOverflowError):
        chat.invoke(prose(0, 2_000))
    with pytest.raises(InputError, match="no tools"):
        chat.invoke([ToolMessage("4", tool_call_id="1")])


def test_a_hosted_model_is_a_chat_model_too(server):
    chat = ChatDomainLM(model=server.model)
    assert chat.invoke("Hi").content == "".join(one.content for one in chat.stream("Hi")) == "Hello."


def test_the_loader_reads_what_the_readers_do(tmp_path):
    (tmp_path / "lease.pdf").write_bytes(pdf(lines("The rent is due monthly."), lines("Pets are not allowed.")))
    (tmp_path / "notes.csv").write_text("id;text;year\nn1;A flood excuses a party.;2023\n")
    (tmp_path / "broken.pdf").write_bytes(b"%PDF-1.4 cut short")
    lease, note = DomainLMLoader(tmp_path).load()
    assert lease.page_content[lease.metadata["pages"][1] :].startswith("Pets")
    assert (note.id, note.page_content, note.metadata["year"]) == ("n1", "A flood excuses a party.", "2023")
    with pytest.raises(InputError, match=r"broken\.pdf"):
        DomainLMLoader(tmp_path / "broken.pdf").load()
