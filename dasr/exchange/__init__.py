"""Lattices in other tools' formats, and the folder that hands them over."""
