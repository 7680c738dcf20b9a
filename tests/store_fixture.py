"""python tests/store_fixture.py NAME FOLDER [--export]

Stores a tiny checkpoint of a model in `helpers.MODELS`, in `OTHERS`, or in `WITH_HEADS`, with its logits, for
every later version to load. Run it when a model or a format version is new, and never again for
the same folder. With --export, its export goes into FOLDER-export.
"""

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import spacy
from helpers import HEAD_DOCUMENTS, MODELS, ROOT, SAMPLE, TRAINING_ROWS, run_cli, write_jsonl
from spacy.tokenizer import Tokenizer
from spacy.training import Example
from tiny_backbones import save_backbone

import absc
from absc.utils.user_code import shipped_modules

REQUESTS = [
    {"text": "The soup was very good , but the room was cold .", "aspects": ["soup", "the room"]},
    {"text": "Good tea . We waited an hour .", "aspects": ["tea"]},
]
WITH_HEADS = {
    "onepass-heads": "opinions=true,topics=true,topic_head=cross_attention",
    "onepass-requests-no-parser": "requests=true,topics=true,g_token=none",
}
OTHERS = {
    "onepass-no-parser": ("bert", ["--model", "sir-onepass", "--config_overrides", "g_token=none,tagger=true"]),
    "baseline-deberta": ("deberta-v2", ["--model", "baseline"]),
    "sir-distilbert": ("distilbert", ["--model", "sir"]),
    "onepass-electra": ("electra", ["--model", "sir-onepass"]),
    "textgt-albert": ("albert", ["--model", "textgt"]),
    "sir-own-code": ("bert", ["--model", "my_setting:WindowSir", "--processor", "my_distance:AdjectivesNear"]),
    "textgt-own-code": ("bert", ["--model", "textgt", "--code", "my_convolution", "--config_overrides", "conv=mean"]),
}
SPACED = [{**row, "text": re.sub(r"([,.])", r" \1", row["text"])} for row in HEAD_DOCUMENTS]  # for the tiny parser
SCRAPED = "The pizza<br />was great😍but the wait was long ."
HEAD_REQUESTS = [*(row["text"] for row in SPACED), SCRAPED, {"text": SPACED[2]["text"], "topics": ["price", "food"]}]
HEAD_REQUESTS.append({"text": "Cheap\nWe left ★★☆", "topics": [{"topic": "price", "description": "what it cost"}]})


def tiny_parser(folder):
    """Splits at whitespace, and has learned a few trees from en_core_web_sm."""
    spacy.util.fix_random_seed(0)
    nlp, teacher = spacy.blank("xx"), absc.load_parser("en_core_web_sm").nlp
    nlp.tokenizer = Tokenizer(nlp.vocab)
    tok2vec = {"@architectures": "spacy.HashEmbedCNN.v2", "width": 8, "depth": 1, "embed_size": 40, "window_size": 1}
    tok2vec |= {"maxout_pieces": 2, "subword_features": False, "pretrained_vectors": None}
    nlp.add_pipe("parser", config={"min_action_freq": 5, "model": {"hidden_width": 8, "tok2vec": tok2vec}})
    docs = teacher.pipe(row["text"] for row in TRAINING_ROWS)
    examples = [Example(spacy.tokens.Doc(nlp.vocab, [token.text for token in doc]), doc) for doc in docs]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(40):
        nlp.update(examples, sgd=optimizer)
    nlp.to_disk(folder)
    return folder


def store(name, target, exported, scratch):
    has_heads = name in WITH_HEADS
    onepass = ["--model", "sir-onepass", "--select_on", "last", "--config_overrides"]
    family, flags = ("bert", [*onepass, WITH_HEADS[name]]) if has_heads else (MODELS | OTHERS)[name]
    rows, epochs = (SPACED, 200) if has_heads else (TRAINING_ROWS, 2)
    words = sorted({word for example in SAMPLE[::30] for word in example.text.split()})
    (scratch / "vectors").write_text(
        "".join(f"{word} {n % 7 / 7} {n % 5 / 5} {n % 3}\n" for n, word in enumerate(words))
    )
    weights = (
        ["--backbone", save_backbone(family, scratch / "backbone")] if family else ["--vectors", scratch / "vectors"]
    )
    sizes = "hidden_size=8,num_hidden_layers=1" if "textgt" in name else "" if "baseline" in name else "relation_size=4"
    parser = "blank:en" if "no-parser" in name else tiny_parser(scratch / "parser")
    flags = [*flags, *weights, "--config_overrides", sizes, "--parser", parser]
    flags += ["--train_file", write_jsonl(scratch / "rows", rows), "--learning_rate", 0.02]
    flags += ["--save_strategy", "no", "--no_bf16"] if has_heads else []
    source = scratch / "model"
    assert (result := run_cli("train", *flags, "--num_train_epochs", epochs, "--output_dir", source)).code == 0, (
        result.err
    )
    keep(source, target, has_heads)
    if exported:
        assert (result := run_cli("export", source, "--output_dir", scratch / "export")).code == 0, result.err
        keep(scratch / "export", target.with_name(f"{target.name}-export"), has_heads)


def keep(source, target, has_heads):
    # The checkpoint's copy of our code is left out: it is the installed package that must keep reading the rest.
    ours = [f"{stem}.py" for stem in shipped_modules()]
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("checkpoint-*", *ours, "results.json", "README.md"))
    pipe = absc.load(source, trust_remote_code=True)
    batch = pipe.processor([r["text"] for r in REQUESTS], [r["aspects"] for r in REQUESTS], return_tensors="pt")
    expected = {"requests": REQUESTS, "logits": pipe.model(**batch).logits.tolist()}
    if getattr(pipe.model.config, "tagger", False):
        expected["tag_logits"] = pipe.model.tag(pipe.model.encode(batch.input_ids, batch.attention_mask)).tolist()
    if has_heads:
        expected |= {"head_requests": HEAD_REQUESTS, "head_results": pipe(HEAD_REQUESTS)}
    (target / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    sys.path.append(str(ROOT / "examples" / "extending"))
    with tempfile.TemporaryDirectory() as folder:
        store(sys.argv[1], Path(sys.argv[2]), "--export" in sys.argv, Path(folder))
