"""From files and named sets to examples and features, and from rows back to files."""
