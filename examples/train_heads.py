"""Train all the heads of a new one-pass model with `Dataset.map`, the stock Trainer and `compute_metrics`.

python train_heads.py BACKBONE DOCUMENTS.jsonl OUTPUT_DIR

Each line is a document: a `text` with its `aspects`, `opinions` and `topics`. `absc convert FILE --documents` writes
such lines from any labelled file.
"""

import sys

from datasets import Dataset
from sklearn.metrics import accuracy_score, f1_score
from transformers import EvalPrediction, Trainer, TrainingArguments, set_seed

import absc

IGNORED = -100  # the target of padding, and of anything that the data does not label

backbone, file, output_dir = sys.argv[1:]
documents = Dataset.from_json(file).train_test_split(test_size=0.2, seed=0)
topics = sorted({topic["topic"] for listed in documents["train"]["topics"] for topic in listed or ()})

set_seed(0)
heads = {"tagger": True, "opinions": True, "requests": True, "topics": True}
model, processor = absc.from_backbone(backbone, "sir-onepass", train_data=documents, **heads)

# A long text gives several rows, so the old columns must go. A text is taught that it lacks the other `topics`.
rows = documents.map(
    processor.encode_documents,
    batched=True,
    fn_kwargs={"config": model.config, "topics": topics},
    remove_columns=documents["train"].column_names,
)


def compute_metrics(prediction: EvalPrediction) -> dict[str, float]:
    """Score each head. The logits and the targets come in the order of `model.label_names`."""
    scores = {}
    for name, logits, targets in zip(model.label_names, prediction.predictions, prediction.label_ids, strict=True):
        logits, targets = logits[targets != IGNORED], targets[targets != IGNORED]
        if not len(targets):
            continue
        if name == "labels":
            scores["accuracy"] = accuracy_score(targets, logits.argmax(-1))
        else:
            # A target of 0 is "absent" for every head. Pairs and topics have a first logit for being present.
            found = logits[:, 0] > 0 if name in ("pair_targets", "topic_targets") else logits.argmax(-1) > 0
            scores[f"{name}_f1"] = f1_score(targets > 0, found, zero_division=0)
    return scores


arguments = TrainingArguments(
    output_dir,
    label_names=model.label_names,  # so that compute_metrics gets the targets of every head
    num_train_epochs=3,
    learning_rate=1e-4,
    eval_strategy="epoch",
    save_strategy="no",
)
trainer = Trainer(
    model,
    arguments,
    train_dataset=rows["train"],
    eval_dataset=rows["test"],
    processing_class=processor,
    compute_metrics=compute_metrics,
)
trainer.train()
trainer.save_model()
