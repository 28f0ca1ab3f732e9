"""A legal assistant that cites its sources: python examples/legal_assistant.py [MODEL]"""

import sys

import domainlm

domainlm.build_index("corpora/legal", "runs/legal-index")
# With no model it quotes. With one, each sentence that the model writes is checked against the documents.
assistant = domainlm.Assistant("runs/legal-index", sys.argv[1] if sys.argv[1:] else None)

for question in ("Can the tenant assign the lease without consent?", "Can Globex end its franchise agreement?"):
    answer = assistant.ask(question)
    print(f"{question}\n({answer.status}) {answer.answer}")
    for citation in answer.citations:
        print(f"    {citation.document}: {' > '.join(citation.headings)}")
    print()
