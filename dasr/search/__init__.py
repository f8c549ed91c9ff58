"""Graphs, forced alignment and beam search."""
