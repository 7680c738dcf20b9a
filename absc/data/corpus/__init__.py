"""Reads the corpus of model-labelled opinions, requests and topics for public texts. See corpus/README.md."""
