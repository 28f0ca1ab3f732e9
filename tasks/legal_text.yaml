description: Bits per byte on a few model-written legal passages that no bundled recipe trains on.
credit: Model-written
licence: MIT
kind: text
data: starters/legal-text.tsv
