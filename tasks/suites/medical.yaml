description: Research questions, licensing exams and clinical notes.
tasks:
  - medical_text
  - medical_starter
  - pubmedqa
  - medqa_usmle
  - {task: dialogue_notes, subset: [aci_bench, mts_dialog]}
  - {task: mmlu, subset: [anatomy, clinical_knowledge, college_medicine, medical_genetics, professional_medicine]}
general: general
