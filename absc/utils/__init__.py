"""What is not particular to sentiment: files, downloads, Markdown, figures and hardware."""
