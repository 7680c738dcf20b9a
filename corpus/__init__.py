"""Model-labelled opinions, requests and topics for real reviews, and the tools that make and check them."""
