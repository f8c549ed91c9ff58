"""Showing results: tables for the terminal, and one self-contained page."""
