"""Fine-tune a checkpoint to your own labels with the stock Trainer, and push it. It does not need syntax-absc.

python fine_tune.py CHECKPOINT ROWS.jsonl OUTPUT_DIR [REPO_ID]

Each row has `text`, `aspect` and `label`.
"""

import sys

from datasets import Dataset
from transformers import AutoModelForSequenceClassification, AutoProcessor, Trainer, TrainingArguments, pipeline

checkpoint, rows, output_dir, *repo_id = sys.argv[1:]
data = Dataset.from_json(rows)
label2id = {label: index for index, label in enumerate(sorted(set(data["label"])))}

processor = AutoProcessor.from_pretrained(checkpoint, trust_remote_code=True)
model = AutoModelForSequenceClassification.from_pretrained(
    checkpoint,
    trust_remote_code=True,
    id2label=dict(enumerate(label2id)),
    label2id=label2id,
    ignore_mismatched_sizes=True,  # another number of labels gets a new classifier
)


def encode(batch: dict) -> dict:
    return {**processor(batch["text"], batch["aspect"]), "labels": [label2id[label] for label in batch["label"]]}


data = data.map(encode, batched=True, remove_columns=data.column_names)
arguments = TrainingArguments(output_dir, num_train_epochs=2, learning_rate=3e-5, save_strategy="no")
trainer = Trainer(model, arguments, train_dataset=data, data_collator=processor.collate, processing_class=processor)
trainer.train()
trainer.save_model()

pipe = pipeline(model=output_dir, trust_remote_code=True)
if repo_id:
    pipe.push_to_hub(repo_id[0], private=True)  # the model and the processor in one commit, and no pickle
    pipe = pipeline(model=repo_id[0], trust_remote_code=True)
print(pipe({"text": "Great screen, flimsy keys.", "aspects": ["screen", "keys"]}))
