"""Find the aspects of a few sentences, and print their sentiment: python examples/predict.py CHECKPOINT

It needs transformers, torch and spacy, but not this package.
"""

import sys

from transformers import pipeline

TEXTS = [
    "The ambience was nice, but service wasn't so great.",
    "The pizza was great but the wait was long.",
    "The keyboard feels flimsy, although the display is gorgeous.",
    "Helpful receptionist, filthy bathroom.",
]

if __name__ == "__main__":
    pipe = pipeline(model=sys.argv[1], trust_remote_code=True)
    for text, results in zip(TEXTS, pipe(TEXTS), strict=True):
        print(text)
        for result in results:
            print(f"  {result['aspect']:14}{result['label']:10}{result['score']:.2f}")
