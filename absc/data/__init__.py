"""Reads files and named sets into examples and features, and writes rows back to files."""
