# Teach a base model to answer, and to stop. A demonstration on model-written starter data:
# for real work, add --data, and --model with your pretraining run.
model: HuggingFaceTB/SmolLM2-135M
objective: instruct
data: ../corpora/stages/instructions.jsonl

train:
  tokens_per_step: 256
  learning_rate: 5e-4
  epochs: 2

held_out:
  share: 0.15
