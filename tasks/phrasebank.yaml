description: "Financial PhraseBank: the sentiment of sentences from company news."
aliases: [financial_phrasebank, fpb]
credit: Malo et al. 2014
licence: CC BY-NC-SA 3.0
kind: label
labels: [negative, neutral, positive]
instruction: Is each sentence of company news negative, neutral or positive for an investor?
prompt: |
  Sentence: {{ question }}
  Sentiment:
files:
  - source: hf://datasets/takala/financial_phrasebank/data/FinancialPhraseBank-v1.0.zip/FinancialPhraseBank-v1.0/Sentences_{subset}.txt
    test: Sentences_{subset}.txt
    columns: [sentence, label]
    separator: "@"
  - {}  # A table with a header.
# Each holds the sentences on which at least that share of the annotators agreed.
subsets: [AllAgree, 75Agree, 66Agree, 50Agree]
default_subset: AllAgree
