description: Bits per byte on a few model-written finance passages that no bundled recipe trains on.
credit: Model-written
licence: MIT
kind: text
data: starters/finance-text.tsv
