"""Text -> parse -> features. The files named *_absc.py are copied into every checkpoint.

Nothing is imported here, so that the readers load without torch.
"""
