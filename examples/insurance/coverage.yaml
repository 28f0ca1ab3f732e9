description: Grant of cover, exclusions, decision.
domain: insurance
approach: coverage analysis
chain: true  # A call for each step, which a small model follows better.
steps:
  - name: grant
    ask: Say in one sentence what the policy covers.
    max_tokens: 50
  - name: exclusions
    ask: Say in one sentence which exclusion applies to these facts, if any.
    max_tokens: 50
  - name: decision
    ask: Say in one sentence whether the loss is covered.
    max_tokens: 40
