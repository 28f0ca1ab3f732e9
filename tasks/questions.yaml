description: Your own table, with the columns question and answer, and perhaps context, choices, id and cluster.
aliases: [table, custom]
files:
  choice_columns: [A, B, C, D, E, F, G, H]
