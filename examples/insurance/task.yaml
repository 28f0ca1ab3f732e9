description: A few insurance terms. Too few to settle anything.
credit: Model-written and model-labelled
kind: choice
choose_by: text
likelihood: per_byte
data: questions.tsv
