"""Train a new model from a plain backbone with the package's Trainer.

python from_backbone.py BACKBONE ROWS.jsonl OUTPUT_DIR [sir | baseline | sir-onepass | textgt]

Each row has `text`, `aspect`, and `negative`, `neutral` or `positive` as `label`.
"""

import sys

from datasets import Dataset
from transformers import TrainingArguments

import absc

backbone, rows, output_dir, *kind = sys.argv[1:]
model, processor = absc.from_backbone(backbone, *kind)
label2id = model.config.label2id

data = Dataset.from_json(rows)
data = data.map(
    lambda row: {**processor(row["text"], row["aspect"]), "labels": label2id[row["label"]]},
    remove_columns=data.column_names,
)
arguments = TrainingArguments(output_dir, num_train_epochs=2, learning_rate=3e-5, save_strategy="no")
trainer = absc.AbscTrainer(model, arguments, train_dataset=data, processing_class=processor)
trainer.train()
trainer.save_model()
