description: Sentiment, calculation over reports, and exams in accounting and economics.
tasks:
  - finance_text
  - finance_starter
  - phrasebank
  - fiqa_sa
  - convfinqa
  - tatqa
  - financebench
  - task: mmlu
    subset:
      [business_ethics, econometrics, high_school_macroeconomics, high_school_microeconomics, professional_accounting]
general: general
