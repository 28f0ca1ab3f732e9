description: "PubMedQA: yes, no or maybe, from an abstract without its conclusion."
credit: Jin et al. 2019
licence: MIT
kind: label
labels: ["yes", "no", maybe]
instruction: Answer each research question from its abstract with yes, no or maybe.
prompt: |
  Abstract: {{ context }}
  Question: {{ question }}
  Answer:
files:
  source: https://raw.githubusercontent.com/pubmedqa/pubmedqa/1cbae8e92f72/data/ori_pqal.json
  test: ori_pqal.json
  test_ids: test_ground_truth.json
  id: [id, pubid]
  context: [contexts, context.contexts]
  answer: final_decision
