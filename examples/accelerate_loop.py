"""Train all the heads of a new one-pass model in a plain Accelerate loop, in one process or in several.

python accelerate_loop.py BACKBONE DOCUMENTS.jsonl OUTPUT_DIR
torchrun --nproc_per_node 2 accelerate_loop.py BACKBONE DOCUMENTS.jsonl OUTPUT_DIR

The documents are those of train_heads.py.
"""

import sys

import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from datasets import Dataset
from torch.utils.data import DataLoader

import absc

EPOCHS, BATCH_SIZE, LEARNING_RATE = 3, 8, 1e-4
IGNORED = -100  # the label of a padded aspect

backbone, file, output_dir = sys.argv[1:]
accelerator = Accelerator(cpu=not torch.cuda.is_available())  # without `cpu`, each CPU process would train alone
set_seed(0)

with accelerator.main_process_first():  # the other processes then find the rows in the cache
    documents = Dataset.from_json(file).train_test_split(test_size=0.2, seed=0)
    topics = sorted({topic["topic"] for listed in documents["train"]["topics"] for topic in listed or ()})
    heads = {"tagger": True, "opinions": True, "requests": True, "topics": True}
    model, processor = absc.from_backbone(backbone, "sir-onepass", train_data=documents, **heads)
    rows = documents.map(
        processor.encode_documents,
        batched=True,
        fn_kwargs={"config": model.config, "topics": topics},
        remove_columns=documents["train"].column_names,
    )

model, optimizer, train_batches, test_batches = accelerator.prepare(
    model,
    torch.optim.AdamW(model.parameters(), LEARNING_RATE),
    DataLoader(rows["train"], BATCH_SIZE, shuffle=True, collate_fn=processor.collate),
    DataLoader(rows["test"], BATCH_SIZE, collate_fn=processor.collate),
)

for epoch in range(1, EPOCHS + 1):
    model.train()
    for batch in train_batches:
        accelerator.backward(model(**batch).loss)  # the weighted sum of every head's loss
        accelerator.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    model.eval()
    right = total = 0
    for batch in test_batches:
        with torch.no_grad():
            predicted, labels = model(**batch).logits.argmax(-1), batch["labels"]  # both (windows, aspects)
        # Count for each window, as the processes' batches differ in their number of aspects.
        hits, aspects = accelerator.gather_for_metrics(((predicted == labels).sum(1), (labels != IGNORED).sum(1)))
        right, total = right + hits.sum().item(), total + aspects.sum().item()
    accelerator.print(f"Epoch {epoch}: {right} of {total} held-out aspects are right")

if accelerator.is_main_process:
    accelerator.unwrap_model(model).save_pretrained(output_dir)
    processor.save_pretrained(output_dir)
accelerator.end_training()
