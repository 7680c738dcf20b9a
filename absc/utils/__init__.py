"""Provides helpers that are not specific to sentiment: files, downloads, Markdown, figures and hardware."""
