description: "FinanceBench: questions on filings, given the evidence for each."
credit: Islam et al. 2023
licence: CC BY-NC 4.0
kind: short
instruction: Answer each question from the excerpts of the filing, with one figure or one sentence.
max_tokens: 80
files:
  source: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf/data/financebench_open_source.jsonl
  test: financebench_open_source.jsonl
  id: financebench_id
  cluster: doc_name
  context: |
    {% for excerpt in evidence %}
    {{ excerpt.evidence_text }}
    {% endfor %}
