# Reinforce answers that the passages support, and refusal where they lack the answer. A demonstration on
# model-written starter data: for real work, add --data, and --model with your instruct run.
model: HuggingFaceTB/SmolLM2-135M-Instruct
objective: policy
data: ../corpora/stages/questions.jsonl

policy:
  reward: verify  # Or a reward run, or FILE.py:FUNCTION.
  replies: 4
  max_tokens: 32
  kl_penalty: 0.05

train:
  tokens_per_step: 1024
  learning_rate: 2e-4

held_out:
  share: 0.2
