description: "MedQA: four-choice questions in the style of the US medical licensing exam."
aliases: [medqa, usmle]
credit: Jin et al. 2020
licence: MIT
kind: choice
files:
  source: hf://datasets/GBaker/MedQA-USMLE-4-options/phrases_no_exclude_test.jsonl
  test: phrases_no_exclude_test.jsonl
  examples: phrases_no_exclude_train.jsonl
  answer: [answer_idx, answer]
