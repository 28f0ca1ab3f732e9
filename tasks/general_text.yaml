description: Bits per byte on a few model-written general passages that no bundled recipe trains on.
credit: Model-written
licence: MIT
kind: text
data: ../corpora/general-heldout
