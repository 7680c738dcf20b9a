"""Call a stock sentence-pair classifier. The same calls work on any of our checkpoints, without syntax-absc.

python pair_classifier.py MODEL
"""

import json
import sys

from datasets import Dataset
from transformers import pipeline
from transformers.pipelines.pt_utils import KeyPairDataset

classifier = pipeline("text-classification", model=sys.argv[1], trust_remote_code=True)
text = "The ambience was nice, but service wasn't so great."
pairs = [{"text": text, "text_pair": aspect} for aspect in ("ambience", "service")]
data = KeyPairDataset(Dataset.from_list(pairs), "text", "text_pair")

answers = {
    "one": classifier(text, text_pair="service"),
    "every label": classifier(text, text_pair="service", top_k=None),
    "a dict": classifier(pairs[0]),
    "a list": classifier(pairs, truncation=True, max_length=64),
    "logits": classifier(pairs, top_k=2, function_to_apply="none"),
    "a data set": list(classifier(data, batch_size=2)),
}
print(json.dumps(answers, indent=2))
