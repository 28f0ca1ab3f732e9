description: "SST-2: the sentiment of sentences from film reviews."
credit: Socher et al. 2013
licence: No licence is stated; it is distributed for research
kind: label
labels: {"0": negative, "1": positive}
likelihood: prior
instruction: Is each film review negative or positive?
prompt: |
  Review: {{ question }}
  Sentiment:
files:
  - test: dev.tsv
    examples: train.tsv
  - source: hf://datasets/stanfordnlp/sst2/data/validation-00000-of-00001.parquet
    test: validation-00000-of-00001.parquet
    examples: train-00000-of-00001.parquet
