"""The held-out loss of a larger run, from a power law fitted to smaller ones."""
