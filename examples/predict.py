"""Print the sentiment of each aspect in a few sentences: python examples/predict.py CHECKPOINT

It needs transformers, torch and spacy, but not this package.
"""

import sys

from transformers import pipeline

REQUESTS = [
    {"text": "The ambience was nice, but service wasn't so great.", "aspects": ["ambience", "service"]},
    {"text": "The keyboard feels flimsy, although the display is gorgeous.", "aspects": ["keyboard", "display"]},
    {"text": "We stopped by for lunch and the noodles were wonderful.", "aspects": ["lunch", "noodles"]},
    {"text": "Helpful receptionist, filthy bathroom.", "aspects": ["receptionist", "bathroom"]},
]

if __name__ == "__main__":
    pipe = pipeline(model=sys.argv[1], trust_remote_code=True)
    for request, results in zip(REQUESTS, pipe(REQUESTS), strict=True):
        print(request["text"])
        for result in results:
            print(f"  {result['aspect']:14}{result['label']:10}{result['score']:.2f}")
