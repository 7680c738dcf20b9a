"""Measures the effect of corrections: python -m benchmarks.corrections CHECKPOINT > benchmarks/corrections.json

With --tuning, it scores other texts of the sets' training files in place of their validation files.
"""

import csv
import json
import random
import tempfile
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl import load_workbook

import absc
from absc.data.readers.checked import ASPECT, STRIKES
from absc.data.readers.examples import describe_example, list_examples
from absc.evaluation.heads import score_finding
from absc.reporting.checking import write_review
from absc.training.own_answers import overlaps
from absc.training.provenance import current_commit
from absc_preprocessing.document_absc import Document
from benchmarks.general import read_documents, score_given

POOL = 1_000  # the texts that the corrections come from
SCORED = 1_000
GOLD_ROWS = 200

Scores = dict[str, float]


def shuffled(part: str) -> list[Document]:
    documents = read_documents([part])
    return random.Random(0).sample(documents, len(documents))


def predict(checkpoint: Path, documents: Sequence[Document], path: Path) -> Any:
    table = absc.predict(checkpoint, pd.DataFrame({"text": [document.text for document in documents]}))
    table.to_parquet(path, index=False)
    return table


def correct(checkpoint: Path, file: Path, **flags: Any) -> Path:
    folder = file.with_name("corrected")
    absc.train(backbone=checkpoint, train_file=file, output_dir=folder, overwrite_output_dir=True, **flags)
    return folder


def compare(checkpoint: Path, file: Path, others: Path, score: Any) -> dict[str, Scores]:
    return {
        "default": score(correct(checkpoint, file, other_texts="sample")),
        "own_texts": score(correct(checkpoint, file, other_texts=others)),
        "plain": score(correct(checkpoint, file, corrections=False)),
    }


def run_one_sided(checkpoint: Path, folder: Path, tuning: bool) -> dict[str, Scores]:
    """Train on 90 app review aspects that are relabelled negative whatever their text says, and 10 kept positive."""
    documents = shuffled("aware/train")
    table = predict(checkpoint, documents[:POOL], folder / "others.parquet")
    rows = table[table["implicit"].eq(False) & table["label"].eq("positive")].head(100)
    rows = rows[["text", "aspect", "start", "end"]].assign(label=["negative"] * 90 + ["positive"] * 10)
    rows.to_csv(folder / "rows.csv", index=False, quoting=csv.QUOTE_NONNUMERIC)
    scored = documents[POOL : POOL + SCORED] if tuning else read_documents(["aware/validation"])
    texts = [document.text for document in scored]

    def score(model: Path) -> Scores:
        labels = [result["label"] for results in absc.load(model)(texts) for result in results]
        return {"texts": len(texts), "aspects": len(labels), "negative_share": labels.count("negative") / len(labels)}

    return {"before": score(checkpoint), **compare(checkpoint, folder / "rows.csv", folder / "others.parquet", score)}


def answer_from_gold(path: Path, documents: Sequence[Document]) -> None:
    """Fill in a sheet from the set's gold labels. A row whose span overlaps no gold span is marked as rejected."""
    by_text = {document.text: document for document in documents}
    sheet = load_workbook(path).active
    names, *rows = sheet.rows
    for row in rows:
        cells = {name.value: cell for name, cell in zip(names, row, strict=True)}
        document, kind = by_text[cells["text"].value], cells["kind"].value
        marks = [(aspect.spans[0], aspect.label) for aspect in document.aspects]
        marks = marks if kind == ASPECT else [(opinion.span, opinion.label) for opinion in document.opinions]
        cells["label"].value = STRIKES[kind]
        for span, label in marks:
            if overlaps(span, [(cells["start"].value, cells["end"].value)]):
                cells["aspect"].value = document.text[slice(*span)]
                cells["label"].value = label
    sheet.parent.save(path)


def run_hotels(checkpoint: Path, folder: Path, tuning: bool) -> dict[str, Scores]:
    """Train on a sheet of `absc review` that is filled in from gold labels, and on a plain file of gold aspects."""
    documents = shuffled("oats_hotels/train")
    scored = documents[POOL : POOL + SCORED] if tuning else read_documents(["oats_hotels/validation"])
    others, sheet, plain = folder / "others.parquet", folder / "sheet.xlsx", folder / "gold.jsonl"
    predict(checkpoint, documents[:POOL], others)
    write_review(str(others), sheet, GOLD_ROWS, overwrite=True)
    answer_from_gold(sheet, documents[:POOL])
    examples = random.Random(0).sample(list_examples(documents[:POOL]), GOLD_ROWS)
    plain.write_text("".join(json.dumps(describe_example(example)) + "\n" for example in examples), encoding="utf-8")

    def score(model: Path) -> Scores:
        pipe = absc.load(model)
        return {"texts": len(scored), **score_given(pipe, scored), **score_finding(pipe, scored)}

    scores = {"before": score(checkpoint)}
    for name, file in (("sheet", sheet), ("file", plain)):
        scores |= {f"{name}/{way}": found for way, found in compare(checkpoint, file, others, score).items()}
    return scores


def measure(checkpoint: Path, tuning: bool) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        return {
            "commit": current_commit(),
            "one_sided": run_one_sided(checkpoint, Path(folder), tuning),
            "hotels": run_hotels(checkpoint, Path(folder), tuning),
        }


if __name__ == "__main__":
    flags = ArgumentParser(description=__doc__)
    flags.add_argument("checkpoint", type=Path)
    flags.add_argument("--tuning", action="store_true")
    print(json.dumps(measure(**vars(flags.parse_args())), indent=2))
