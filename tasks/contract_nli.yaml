description: "ContractNLI: whether a whole non-disclosure agreement entails each of 17 statements."
credit: Koreeda and Manning 2021
licence: CC BY 4.0
kind: label
labels: {Entailment: "true", Contradiction: "false", NotMentioned: not mentioned}
instruction: Under the agreement, is each statement true, false or not mentioned?
prompt: |
  {{ context }}

  Statement: {{ question }}
  Under this agreement, is the statement true, false or not mentioned?
  Answer:
files:
  source: https://stanfordnlp.github.io/contract-nli/resources/contract-nli.zip/contract-nli/dev.json
  test: dev.json
  examples: train.json
  rows: documents
  each: [annotation_sets, annotations]
  id: "{{ id }}/{{ key }}"
  context: text
  question: "{{ labels[key].hypothesis }}"
  answer: choice
