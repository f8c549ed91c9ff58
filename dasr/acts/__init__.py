"""Dialogue-act detectors over word and phone hypotheses."""
