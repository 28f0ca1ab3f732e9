description: What a model could do before it was adapted. Each domain's suite has it, to show forgetting.
tasks:
  - general_text
  - general_starter
  - sst2
  - {task: mmlu, subset: [astronomy, high_school_computer_science, high_school_geography, philosophy, world_religions]}
