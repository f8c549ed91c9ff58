"""Words, pronunciations and language models."""
