"""Which examples a run got right, in a form that is small enough for its record and holds nothing of the data."""

import hashlib
import json
from collections.abc import Sequence

import numpy as np

from absc_preprocessing.document_absc import Document

# A digest of the `examples`, their `count`, and in hexadecimal `bits` a 1 for each right one.
Hits = dict[str, str | int]


def pack(hits: Sequence[bool], examples: Sequence[Document]) -> Hits:
    """Pack whether each example was right. Two runs can be paired when their digests of the examples are equal."""
    described = json.dumps([(e.text, e.aspects[0].spans, e.aspects[0].label) for e in examples])
    return {
        "examples": hashlib.sha256(described.encode()).hexdigest()[:16],
        "count": len(hits),
        "bits": np.packbits(np.asarray(hits, bool)).tobytes().hex(),
    }


def unpack(hits: Hits) -> list[bool]:
    """Return whether each example was right."""
    bits = np.frombuffer(bytes.fromhex(str(hits["bits"])), np.uint8)
    return np.unpackbits(bits, count=int(hits["count"])).astype(bool).tolist()
