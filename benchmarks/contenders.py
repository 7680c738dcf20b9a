"""Builds the contenders of the speed benchmark. Each starts from raw text, so ours pay for parsing."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import absc
from absc.data.features import with_parses
from absc.data.named_sets import read_split
from absc.data.readers.examples import label_of
from absc.data.readers.labels import Labeller
from absc.data.splits import read_labelled
from absc.models.building import collect_relations
from absc.utils.memory import keep_freed_memory
from absc_preprocessing.document_absc import Document
from absc_preprocessing.features_absc import LAYOUTS
from benchmarks.timing import BATCH, Contender, plan_epoch, training_step
from modeling_sir_absc import SirAbscForSequenceClassification, SirOnePassForSequenceClassification

CLASSES = ["negative", "neutral", "positive"]
MODELS = {"sir": SirAbscForSequenceClassification, "sir-onepass": SirOnePassForSequenceClassification}

Text = list[Document]  # all aspects of one


class Setting(NamedTuple):
    backbone: str
    dataset: str
    rounds: int
    texts: int | None = None  # a limit, for a quick look

    def read(self, split: str) -> list[Text]:
        texts: dict[str, Text] = {}
        for example in read_labelled(read_split(self.dataset, split), Labeller(CLASSES, {})):
            texts.setdefault(example.text, []).append(example)
        return list(texts.values())[: self.texts]


def flat(texts: Sequence[Text]) -> list[Document]:
    return [example for text in texts for example in text]


def labels_of(examples: Sequence[Document]) -> torch.Tensor:
    return torch.tensor([CLASSES.index(str(label_of(example))) for example in examples])


def deal(items: Sequence[Any], rounds: int) -> list[Sequence[Any]]:
    return [items[first::rounds] for first in range(min(rounds, len(items)))]


class Stock:
    """Holds transformers' own classifier over `sentence, aspect` pairs."""

    def __init__(self, backbone: str, dtype: str = "float32") -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(backbone)
        self.model = AutoModelForSequenceClassification.from_pretrained(backbone, num_labels=len(CLASSES), dtype=dtype)

    def encode(self, examples: Sequence[Document]) -> Any:
        aspects = [example.text[slice(*example.aspects[0].spans[0])] for example in examples]
        return self.tokenizer([example.text for example in examples], aspects, padding=True, return_tensors="pt")

    def lengths(self, examples: Sequence[Document]) -> list[int]:
        return self.encode(examples)["attention_mask"].sum(1).tolist()


def stock_training(setting: Setting, precision: str) -> Contender:
    """Train the stock model on batches grouped by length, and with the allocator setting that ours has."""
    keep_freed_memory()
    stock, examples = Stock(setting.backbone), flat(setting.read("train"))
    step = training_step(stock.model, precision)

    def run(indices: Sequence[int]) -> int:
        batch = [examples[index] for index in indices]
        return step({**stock.encode(batch), "labels": labels_of(batch)})

    return Contender(run, *plan_epoch(stock.lengths(examples), BATCH, True, setting.rounds), passes=3)


def stock_prediction(setting: Setting, precision: str) -> Contender:
    """Predict with the stock model, on examples sorted by length."""
    stock, examples = Stock(setting.backbone, precision), flat(setting.read("test"))
    lengths = stock.lengths(examples)
    examples = [examples[index] for index in sorted(range(len(examples)), key=lengths.__getitem__)]

    @torch.inference_mode()
    def run(batches: Sequence[Sequence[Document]]) -> int:
        return sum(len(stock.model(**stock.encode(batch)).logits.softmax(-1).tolist()) for batch in batches)

    batches = [examples[first : first + BATCH] for first in range(0, len(examples), BATCH)]
    return Contender(run, [batches[:1]], deal(batches, setting.rounds))


def setfit_prediction(setting: Setting) -> Contender:
    """Predict with SetFit's polarity model, which needs no parse. Its head is fitted to a few examples."""
    import spacy
    from setfit.span.modeling import PolarityModel

    model, nlp, texts = PolarityModel.from_pretrained(setting.backbone), spacy.blank("en"), setting.read("test")
    few = flat(setting.read("train"))[: 2 * BATCH]
    model.model_head.fit(model.encode([example.text for example in few]), labels_of(few))

    def run(part: Sequence[Text]) -> int:
        docs = list(nlp.pipe(text[0].text for text in part))
        spans = (
            [doc.char_span(*example.aspects[0].spans[0], alignment_mode="expand") for example in text]
            for doc, text in zip(docs, part, strict=True)
        )
        return sum(map(len, model(docs, [[slice(span.start, span.end) for span in found if span] for found in spans])))

    return Contender(run, [texts[:8]], deal(texts, setting.rounds))


def save_untrained(setting: Setting, kind: str, folder: Path) -> None:
    """Save the full model as `absc train` would start it. Its speed does not depend on its weights."""
    parser, examples = absc.load_parser("en_core_web_sm"), flat(setting.read("train"))
    relations = collect_relations("g", with_parses(examples, parser))
    model = MODELS[kind].from_backbone(setting.backbone, relations=relations)
    tokenizer = AutoTokenizer.from_pretrained(setting.backbone)
    processor = absc.AbscProcessor(tokenizer, parser, model.config.layout, model.config.max_pieces, relations)
    absc.AbscPipeline(model, processor, device="cpu").save_pretrained(folder)


def training_batch(pipe: absc.AbscPipeline, examples: Sequence[Document]) -> dict[str, torch.Tensor]:
    aspects = [{"spans": example.aspects[0].spans} for example in examples]
    inputs = pipe.processor([example.text for example in examples], aspects, return_tensors="pt")
    return {**inputs, "labels": labels_of(examples)}


def our_training(setting: Setting, checkpoint: Path, precision: str) -> Contender:
    """Train as `absc train` does. The one-pass model gets as many whole texts as hold 32 examples."""
    keep_freed_memory()
    pipe, texts = absc.load(checkpoint, device="cpu"), setting.read("train")
    units = texts if LAYOUTS[pipe.processor.layout].is_staged else [[example] for example in flat(texts)]
    rows = pipe.processor([unit[0].text for unit in units], [{"spans": unit[0].aspects[0].spans} for unit in units])
    lengths = [len(ids) for ids in rows["input_ids"]]
    step = training_step(pipe.model, precision, sparse=True)

    def run(indices: Sequence[int]) -> int:
        return step(training_batch(pipe, flat([units[index] for index in indices])))

    size = round(BATCH * len(units) / len(flat(texts)))
    return Contender(run, *plan_epoch(lengths, size, True, setting.rounds, padded=False), passes=3)


def requests_of(texts: Sequence[Text]) -> list[dict[str, Any]]:
    return [
        {"text": text[0].text, "aspects": [{"spans": example.aspects[0].spans} for example in text]} for text in texts
    ]


def our_prediction(setting: Setting, checkpoint: Path, precision: str) -> Contender:
    pipe = absc.load(checkpoint, device="cpu", batch_size=BATCH, dtype=precision)
    requests = requests_of(setting.read("test"))
    return Contender(lambda part: sum(map(len, pipe(part))), [requests[:8]], deal(requests, setting.rounds))
