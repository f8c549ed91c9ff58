"""Lattices, and what is read off them."""
