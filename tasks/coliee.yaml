description: "COLIEE: whether articles of a civil code entail a statement. Bring the XML files, with --data."
aliases: [statute_entailment]
credit: The Competition on Legal Information Extraction and Entailment
licence: Its organisers' terms, which do not allow copies
kind: label
labels: {Y: "yes", N: "no"}
instruction: Say whether each statement follows from the articles above it.
prompt: |
  {{ context }}

  Statement: {{ question }}
  Does it follow, yes or no?
  Answer:
files:
  test: "*.xml"
  rows: pair
  context: t1
  question: t2
