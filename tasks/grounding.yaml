description: Correct, unsupported and refused answers to your questions, with and without an --index.
kind: grounding
instruction: Answer each question in one sentence. If you do not know, say "I don't know".
max_tokens: 64
files:
  cluster: [cluster, document, doc_name]
  context: []
  answer: [answer, right_answer]
