"""Print the aspects, opinions and topics of a few sentences: python examples/predict.py CHECKPOINT

It needs transformers, torch and spacy, but not this package. The checkpoint needs the heads for opinions and topics.
"""

import sys

from transformers import pipeline

TEXTS = [
    "The ambience was nice, but service wasn't so great.",
    "The keyboard feels flimsy, although the display is gorgeous.",
    "Crashes all the time, but the camera is superb.",
]
QUESTION = {"text": "It cost me a fortune.", "topics": ["price", "service"]}

if __name__ == "__main__":
    pipe = pipeline(model=sys.argv[1], trust_remote_code=True)
    for text, results in zip(TEXTS, pipe(TEXTS), strict=True):
        print(text)
        for result in results:
            opinions = ", ".join(opinion["text"] for opinion in result["opinions"])
            print(f"  {result['aspect']:22}{result['label']:10}{opinions}")
    print(QUESTION["text"])
    for result in pipe(QUESTION):
        print(f"  {result['topic']:22}{result['label'] if result['mentioned'] > 0.5 else 'not mentioned'}")
