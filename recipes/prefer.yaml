# DPO: make chosen replies likelier than rejected ones. A demonstration on model-written starter data:
# for real work, add --data, and --model with your instruct run.
model: HuggingFaceTB/SmolLM2-135M-Instruct
objective: prefer
data: ../corpora/stages/preferences.jsonl

prefer:
  beta: 0.1

train:
  tokens_per_step: 1024
  learning_rate: 1e-4

held_out:
  share: 0.25
