description: Four-choice exam questions in 57 subjects, with lm-evaluation-harness's prompt.
credit: Hendrycks et al. 2021
licence: MIT
kind: choice
shots: 5
numbered_from: 0
instruction: The following are multiple choice questions (with answers) about {{ subset | replace("_", " ") }}.
prompt: |
  {{ question }}
  {{ choices }}
  Answer:
files:
  - test: "{subset}_test.csv"
    examples: ["../dev/{subset}_dev.csv", "{subset}_dev.csv"]
    columns: [question, A, B, C, D, answer]
    choice_columns: [A, B, C, D]
  - source: hf://datasets/cais/mmlu/{subset}/test-00000-of-00001.parquet
    test: "{subset}/test-00000-of-00001.parquet"
    examples: dev-00000-of-00001.parquet
subsets: [
  abstract_algebra, anatomy, astronomy, business_ethics, clinical_knowledge, college_biology, college_chemistry,
  college_computer_science, college_mathematics, college_medicine, college_physics, computer_security,
  conceptual_physics, econometrics, electrical_engineering, elementary_mathematics, formal_logic, global_facts,
  high_school_biology, high_school_chemistry, high_school_computer_science, high_school_european_history,
  high_school_geography, high_school_government_and_politics, high_school_macroeconomics, high_school_mathematics,
  high_school_microeconomics, high_school_physics, high_school_psychology, high_school_statistics,
  high_school_us_history, high_school_world_history, human_aging, human_sexuality, international_law, jurisprudence,
  logical_fallacies, machine_learning, management, marketing, medical_genetics, miscellaneous, moral_disputes,
  moral_scenarios, nutrition, philosophy, prehistory, professional_accounting, professional_law,
  professional_medicine, professional_psychology, public_relations, security_studies, sociology, us_foreign_policy,
  virology, world_religions,
]
