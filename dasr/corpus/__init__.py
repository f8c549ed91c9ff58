"""Corpora: audio, manifests and their checks."""
