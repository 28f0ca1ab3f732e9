"""The retriever and a local model in a LangChain chain: python examples/langchain_chain.py [MODEL]"""

import sys

from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough

import domainlm
from domainlm.langchain import ChatDomainLM, DomainLMRetriever


def with_names(documents):
    return "\n\n".join(f"From {one.metadata['document']}:\n{one.page_content}" for one in documents)


domainlm.build_index("corpora/legal", "runs/legal-index")
retriever = DomainLMRetriever(index="runs/legal-index", k=2)
model = ChatDomainLM(model=sys.argv[1] if sys.argv[1:] else "HuggingFaceTB/SmolLM2-360M-Instruct", max_tokens=80)
prompt = ChatPromptTemplate([("user", "{context}\n\nAnswer from these excerpts alone: {question}")])

# Nothing checks what this chain writes. DomainLMTool gives the checked answer.
chain = {"context": retriever | with_names, "question": RunnablePassthrough()} | prompt | model | StrOutputParser()
print(chain.invoke("How much rent does the tenant of the shop pay?"))
