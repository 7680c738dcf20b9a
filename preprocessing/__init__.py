"""Text -> parse -> features. Every file here but this one is copied into every checkpoint.

Nothing is imported here, so that absc's readers can use the text and span checks without torch.
"""
