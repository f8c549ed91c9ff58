"""Neural acoustic models and their training. Modules that need torch are imported only when a model does."""
