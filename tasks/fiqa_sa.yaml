description: "FiQA: the sentiment of a headline or post towards one company."
aliases: [fiqa, fiqa_sentiment]
credit: Maia et al. 2018. The official test labels are private, so this is a public cut of the training set
licence: Non-commercial use
kind: label
labels: [negative, neutral, positive]
instruction: Is each text negative, neutral or positive about the company that is named below it?
prompt: |
  Text: {{ question }}
  Sentiment:
files:
  source:
    - https://raw.githubusercontent.com/elinsky/fiqa/0caa0fdb3a68/data/task1_headline_ABSA_test.json
    - https://raw.githubusercontent.com/elinsky/fiqa/0caa0fdb3a68/data/task1_post_ABSA_test.json
  test: task1_*_ABSA_test.json
  examples: [task1_headline_ABSA_train.json, task1_post_ABSA_train.json]
  each: info
  question: |
    {{ sentence }}
    Company: {{ target }}
  # The file has scores from -1 to 1.
  answer: >-
    {% if sentiment_score | float < -0.1 %}negative{% elif sentiment_score | float < 0.1 %}neutral{% else %}positive{% endif %}
