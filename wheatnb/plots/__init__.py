"""Every figure, one module per topic."""
