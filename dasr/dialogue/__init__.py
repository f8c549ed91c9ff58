"""Grounding, the affective dialogue manager, and the simulated user that it learns from."""
