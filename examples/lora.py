"""Fine-tune a checkpoint through LoRA, and save the merged model. It needs peft, but not syntax-absc.

python lora.py CHECKPOINT ROWS.jsonl OUTPUT_DIR

Each row has `text`, `aspect` and one of the checkpoint's labels as `label`.
"""

import sys

from datasets import Dataset
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForSequenceClassification, AutoProcessor, Trainer, TrainingArguments

checkpoint, rows, output_dir = sys.argv[1:]
processor = AutoProcessor.from_pretrained(checkpoint, trust_remote_code=True)
model = AutoModelForSequenceClassification.from_pretrained(checkpoint, trust_remote_code=True)
label2id = model.config.label2id

data = Dataset.from_json(rows)
data = data.map(
    lambda row: {**processor(row["text"], row["aspect"]), "labels": label2id[row["label"]]},
    remove_columns=data.column_names,
)
model = get_peft_model(model, LoraConfig(task_type="SEQ_CLS", r=8, target_modules=["query", "value"]))
arguments = TrainingArguments(output_dir, num_train_epochs=2, learning_rate=3e-4, save_strategy="no")
Trainer(model, arguments, train_dataset=data, data_collator=processor.collate).train()

model.merge_and_unload().save_pretrained(output_dir)
processor.save_pretrained(output_dir)
