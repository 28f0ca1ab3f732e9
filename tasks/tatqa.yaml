description: "TAT-QA: questions on a table and its text, answered by a figure with its scale, or a phrase."
credit: Zhu et al. 2021
licence: CC BY 4.0
kind: short
instruction: Answer each question from the report, with only a figure and its scale, or the report's own words.
files:
  source: hf://datasets/next-tat/TAT-QA/tatqa_dataset_dev.json
  test: tatqa_dataset_dev.json
  examples: tatqa_dataset_train.json
  each: questions
  id: uid
  scale: scale
  context: |
    {% for row in table.table %}
    {{ row | join(" | ") }}
    {% endfor %}
    {% for paragraph in paragraphs %}
    {{ paragraph.text }}
    {% endfor %}
