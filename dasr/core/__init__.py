"""Errors, files, arrays and threads: what every other package stands on."""
