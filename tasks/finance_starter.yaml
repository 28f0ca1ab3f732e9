description: A few model-written finance questions, to try the command with. Too few to settle anything.
credit: Model-written and model-labelled
licence: MIT
kind: choice
choose_by: text
likelihood: per_byte
data: starters/finance-questions.tsv
