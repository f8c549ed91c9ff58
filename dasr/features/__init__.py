"""From samples to the vectors that acoustic models score."""
