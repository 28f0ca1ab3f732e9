description: "ConvFinQA: conversations that calculate over a page of an annual report."
credit: Chen et al. 2022
licence: MIT
kind: number
instruction: Answer each question about the report with one number.
max_tokens: 16
files:
  - source: https://github.com/czyssrs/ConvFinQA/raw/cf3eed2d5984960bf06bb8145bcea5e80b0222a6/data.zip/data/dev.json
    test: dev.json
    examples: train.json
    each: {question: annotation.dialogue_break, answer: annotation.exe_ans_list}
    turns: true
    context: |
      {{ pre_text | join(" ") }}
      {% for row in table %}
      {{ row | join(" | ") }}
      {% endfor %}
      {{ post_text | join(" ") }}
  # As the authors of Program of Thoughts laid it out, with a program for each turn.
  - test: convfinqa_dev.json
    each: {question: questions, program: programs}
    turns: true
    program: program
    context: |
      {{ text }}
      {{ table }}
