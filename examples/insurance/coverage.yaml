description: Grant of cover, exclusions, decision.
domain: insurance
approach: coverage analysis
chain: true  # A call for each step, which a small model follows better.
steps:
  - name: grant
    ask: State what the policy covers.
    max_tokens: 50
  - name: exclusions
    ask: State any exclusion that applies to these facts.
    max_tokens: 50
  - name: decision
    ask: Say in one sentence whether the loss is covered.
    max_tokens: 40
