description: LegalBench's classification tasks, each with its authors' wording. Any can be named as a subset.
credit: Guha et al. 2023
licence: CC BY 4.0 for these subsets, and MIT for sara_entailment; each other subset states its own
kind: label
balanced: true
shots: 8
files:
  source: hf://datasets/nguha/legalbench/data/{subset}/test.tsv
  test: "{subset}/test.tsv"
  examples: train.tsv
  published_prompt:
    - base_prompt.txt
    - https://raw.githubusercontent.com/HazyResearch/legalbench/b46bf4ffae90524b2b72aaa30e7745fe9db64481/tasks/{subset}/base_prompt.txt
  id: index
  cluster: document_name
by_subset:
  successor_liability: {kind: short}  # Its answers are sets.
subsets: [
  abercrombie, contract_nli_confidentiality_of_agreement, contract_nli_limited_use,
  contract_nli_survival_of_obligations, cuad_change_of_control, cuad_governing_law, cuad_non-compete, diversity_1,
  diversity_3, diversity_5, diversity_6, hearsay, overruling, personal_jurisdiction, proa, sara_entailment,
  successor_liability, telemarketing_sales_rule, ucc_v_common_law,
]
