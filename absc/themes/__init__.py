"""Groups complaints, praise and requests into themes by what they say."""

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
