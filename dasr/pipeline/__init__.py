"""Configuration, the stage runner, and the finished model."""
