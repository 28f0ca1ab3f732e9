"""A run as a model that other tools can serve: a transformers folder, or a GGUF file."""
