"""python load_without_package.py REQUESTS OUTPUT CHECKPOINT...

Loads checkpoints as a user without syntax-absc would, saves each again beside OUTPUT, and writes what they give.
"""

import json
import sys
from pathlib import Path

for name in ("absc", "absc_preprocessing", "preprocessing", "modeling_sir_absc", "modeling_textgt", "en_core_web_sm"):
    sys.modules[name] = None  # makes its import fail

pipelines = {}


def build_once(parser):
    """Checkpoints with the same files share spaCy's pipeline, which is slow to build."""
    key = parser.config, parser.weights
    if key not in pipelines:
        pipelines[key] = parser.nlp
    parser.nlp = pipelines[key]


def describe(checkpoint, requests, copy):
    import transformers
    from datasets.fingerprint import Hasher

    remote = {"trust_remote_code": True}
    pipe = transformers.pipeline(model=checkpoint, **remote)
    processor = pipe.processor  # from AutoProcessor
    build_once(processor.parser)
    batch = processor([r["text"] for r in requests], [r["aspects"] for r in requests], return_tensors="pt")
    options = {"output_loading_info": True, **remote}
    encoder, first = transformers.AutoModel.from_pretrained(checkpoint, **options)
    classifier, second = transformers.AutoModelForSequenceClassification.from_pretrained(checkpoint, **options)
    map_hash = Hasher.hash([processor.encode_documents, classifier])  # before a save changes the tokenizer's state
    pipe.save_pretrained(copy)
    return {
        "version": transformers.__version__,
        "modules": [type(loaded).__module__ for loaded in (processor, encoder, classifier, pipe)],
        "complaints": [str(entry) for report in (first, second) for entries in report.values() for entry in entries],
        "labels": list(transformers.AutoConfig.from_pretrained(checkpoint, **remote).id2label.values()),
        "tokens": transformers.AutoTokenizer.from_pretrained(checkpoint, **remote)("good tea")["input_ids"],
        "hidden": encoder(**batch).last_hidden_state.tolist(),
        "logits": classifier(**batch).logits.tolist(),
        "results": pipe(requests),
        "hash": Hasher.hash(processor),
        "map_hash": map_hash,
        "copy": str(copy),
    }


if __name__ == "__main__":
    requests, output = json.loads(sys.argv[1]), Path(sys.argv[2])
    found = {path: describe(path, requests, output.with_name(f"copy-{n}")) for n, path in enumerate(sys.argv[3:])}
    output.write_text(json.dumps(found))
