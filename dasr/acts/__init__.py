"""Dialogue-act detectors over word and phone hypotheses.

Predicting must start quickly, so scikit-learn and scipy.optimize are imported only by the functions that train.
"""
