"""Attribute a prediction to its subwords with captum's integrated gradients. It needs captum, but not syntax-absc.

python attributions.py CHECKPOINT TEXT ASPECT

The checkpoint must have a transformer backbone. The baseline input replaces the words with padding, and keeps the tree.
If the attributions do not sum to the change in the logit, raise n_steps: TextGT on ModernBERT can need 1,000.
"""

import sys

import torch
from captum.attr import LayerIntegratedGradients
from transformers import AutoModelForSequenceClassification, AutoProcessor

checkpoint, text, aspect = sys.argv[1:]
processor = AutoProcessor.from_pretrained(checkpoint, trust_remote_code=True)
model = AutoModelForSequenceClassification.from_pretrained(checkpoint, trust_remote_code=True)
features = dict(processor(text, aspect, return_tensors="pt"))
input_ids = features.pop("input_ids")


def logits(ids, *others):  # captum repeats the other features for each of its steps
    return model(input_ids=ids, **dict(zip(features, others, strict=True))).logits


is_special = torch.isin(input_ids, torch.tensor(processor.tokenizer.all_special_ids))
blank_ids = input_ids.where(is_special, processor.tokenizer.pad_token_id)
actual, blank = (logits(ids, *features.values())[0] for ids in (input_ids, blank_ids))
label = actual.argmax().item()

method = LayerIntegratedGradients(logits, model.get_input_embeddings())
shares = method.attribute(input_ids, blank_ids, label, tuple(features.values()), n_steps=100)[0].sum(-1)
for subword, share in zip(processor.tokenizer.convert_ids_to_tokens(input_ids[0]), shares, strict=True):
    print(f"{share:+.3f} {subword}")
change = (actual - blank)[label].item()
print(f"The shares sum to {shares.sum():.3f}, and the logit of {model.config.id2label[label]} rises by {change:.3f}")
