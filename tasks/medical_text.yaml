description: Bits per byte on a few model-written medical passages that no bundled recipe trains on.
credit: Model-written
licence: MIT
kind: text
data: starters/medical-text.tsv
