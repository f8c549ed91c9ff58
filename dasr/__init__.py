"""Speech to word and phone lattices to dialogue acts."""

__version__ = "0.1.0"
