description: "SARA: tax cases, decided from nine sections of a simplified code. It needs a context of 8,000 tokens."
credit: Holzenberger, Blair-Stanek and Van Durme 2020
licence: MIT, as LegalBench lists it
kind: label
labels: [Entailment, Contradiction]
instruction: Apply the statutes below to each case. Answer Entailment if the statement follows, or else Contradiction.
files:
  - &cases
    subset: entailment
    source: https://raw.githubusercontent.com/SgfdDttt/sara/b5e746f20708/dataset/test.tsv
    test: test.tsv
    examples: train.tsv
    preamble: statutes.txt
    columns: [context, question, answer]
    keep: {answer: [Entailment, Contradiction]}
  - <<: *cases
    subset: numeric
    keep: {}
    drop: {answer: [Entailment, Contradiction]}
by_subset:
  numeric:
    kind: number
    labels: []
    tolerance: 0.1
    max_tokens: 16
    instruction: Apply the statutes below to each case, and answer with the amount in dollars.
subsets: [entailment, numeric]
default_subset: entailment
