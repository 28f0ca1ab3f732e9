# A reward model, for the policy recipe to learn from. A demonstration on model-written starter data:
# for real work, add --data, and --model with your instruct run.
model: HuggingFaceTB/SmolLM2-135M-Instruct
objective: reward
data: ../corpora/stages/preferences.jsonl

train:
  tokens_per_step: 1024
  learning_rate: 3e-4
  epochs: 2

held_out:
  share: 0.25
