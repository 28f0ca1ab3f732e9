# What the domain's text is, and how it is cleaned.
sources: [documents]

boilerplate:
  copies: 10  # A standard policy clause stays in this many documents.
