"""Pictures of the dependency tree, and of what a model attends to."""
