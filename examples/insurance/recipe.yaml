model: HuggingFaceTB/SmolLM2-135M-Instruct
data: corpus.yaml
domain: corpus.yaml  # Its rules still hold when --data replaces the text.

lora:
  rank: 16

train:
  sequence_length: 256
  learning_rate: 5e-4
  epochs: 3
