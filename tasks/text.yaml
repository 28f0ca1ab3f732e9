description: Bits per byte on your own held-out documents, given with --data.
aliases: [bits_per_byte, bpb, perplexity]
kind: text
