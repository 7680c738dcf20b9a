"""The model families: their settings, and building, loading and running them."""
