"""Holds the tools that make and check the corpus's model-labelled opinions, requests and topics."""
