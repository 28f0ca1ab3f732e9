description: Rules applied to facts, contract clauses, statutes, and law exams.
tasks:
  - legal_text
  - legal_starter
  - task: legalbench
    subset: [abercrombie, cuad_change_of_control, diversity_3, hearsay, overruling, personal_jurisdiction, proa]
  - {task: sara, subset: [entailment, numeric]}
  - contract_nli
  - coliee
  - {task: mmlu, subset: [international_law, jurisprudence, professional_law]}
general: general
