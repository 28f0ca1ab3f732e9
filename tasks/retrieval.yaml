description: How much of each answer's span an --index finds. Rows have question, document, start and end.
aliases: [legalbench_rag]
kind: retrieval
files:
  test: benchmarks/*.json  # LegalBench-RAG's layout.
  spans: snippets
