description: A conversation between doctor and patient, written up as a note (ACI-Bench) or one section (MTS-Dialog).
aliases: [dialogue_to_note, notes]
credit: Yim et al. 2023; Ben Abacha et al. 2023
licence: CC BY 4.0
kind: note
instruction: Write the clinical note for each conversation between a doctor and a patient.
prompt: |
  Conversation:
  {{ question }}

  Clinical note:
max_tokens: 700
stop: ["\nConversation:", "\nDoctor:", "\n[doctor]"]
files:
  - subset: aci_bench
    source: https://raw.githubusercontent.com/wyim/aci-bench/b909b2bb9cf1/data/challenge_data/clinicalnlp_taskB_test1.csv
    test: clinicalnlp_taskB_test1.csv
    examples: train.csv
    id: [encounter_id, id]
    question: dialogue
    answer: note
  - subset: mts_dialog
    source: https://raw.githubusercontent.com/abachaa/MTS-Dialog/3ff080193360/Main-Dataset/MTS-Dialog-ValidationSet.csv
    test: MTS-Dialog-ValidationSet.csv
    examples: MTS-Dialog-TrainingSet.csv
    question: dialogue
    answer: section_text
by_subset:
  mts_dialog: {max_tokens: 150}
subsets: [aci_bench, mts_dialog]
