"""Writes a checkpoint's model card, by filling its family's template from model_cards/ with its run's record."""

import json
import logging
import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from huggingface_hub import EvalResult, ModelCard, ModelCardData
from transformers import PreTrainedConfig

from absc.data.languages import backbone_languages
from absc.data.mixing import MIX_ALONE, VALIDATION_TEXTS
from absc.hub.terms import UNKNOWN, RunRecord, find_terms, list_source_terms, read_base_records, weigh_sets
from absc.models.checkpoint_code import list_user_classes
from absc.models.families import find_family
from absc.models.heads import HEADS, heads_of
from absc.models.onnx_model import MANIFEST, holds_export
from absc.models.settings import settings_in_use
from absc.utils.files import read_json, write_durably
from absc.utils.markdown import table
from absc.utils.sources import hub_name
from absc_preprocessing.languages_absc import ANY_LANGUAGE
from absc_preprocessing.parsing_absc import list_plugins
from absc_preprocessing.processing_absc import AbscProcessor

logger = logging.getLogger(__name__)

CARD = "README.md"
TAG = "syntax-absc"
NAMING_LINE = re.compile(rb'^checkpoint = ".*"', re.MULTILINE)
SELECTION = {
    "validation": "These weights did best on the validation split.",
    "last": "These are the weights of the last step. No score was used to choose them.",
    "test": "**These weights did best on the test split, which inflates its scores.**",
    "training": "These weights were saved while training went on.",
}
MIX_VALIDATION = (
    f"The validation split has at most {VALIDATION_TEXTS} texts from each set above, with that set's labels. "
    "Its scores are therefore rough, and say little about texts from other sources."
)
METRICS = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    **{name: title for head in HEADS for name, title in head.metrics.items()},
}
# What a checkpoint's own code needs, with the bounds of setup.cfg. A bare name would leave transformers 4 in place.
REQUIREMENTS = ("transformers>=5.17,<6", "torch>=2.13", "spacy>=3.8.7,<4", "py3langid>=0.4")


def describe_data(record: RunRecord) -> dict[str, str]:
    """Return the rows about the training data. The sets of a mix have a table of their own."""
    if record.get("mix"):
        return {"Training data": "a mix of the sets below"}
    datasets = [record.get("dataset"), *record.get("extra_data", ())]
    credits, terms, _ = zip(*map(find_terms, datasets), strict=True)
    return {
        "Training data": "; ".join(name or UNKNOWN for name in datasets),
        "Its credit": "; ".join(credits),
        "Its terms": "; ".join(terms),
    }


def describe_mix(record: RunRecord) -> str:
    """Return a table of the sets that a mixed run learned from. Each source of a corpus has a row of its own."""
    heads = record.get("mix_heads")
    header = ("Set", "Weight", *["Heads that it teaches"] * bool(heads), "Credit", "Terms", "Commercial use")
    rows = []
    for name, weight in weigh_sets(record).items():
        taught = [heads.get(name, "all").replace("+", ", ")] if heads else []
        sources = {
            f"{name}, {source}": terms._replace(credit=f"{terms.credit}. Model-labelled for syntax-absc")
            for source, terms in list_source_terms(name).items()
        }
        rows += [
            (part, f"{weight:g}", *taught, *terms) for part, terms in (sources or {name: find_terms(name)}).items()
        ]
    return table(header, rows)


def describe_inherited_data(record: RunRecord, base: str) -> Iterator[str]:
    """Yield a sentence and a table for each model that this one learned from."""
    sources = [("The teacher learned from this data, whose terms may apply too.", record.get("teacher_data", {}))]
    for depth, earlier in enumerate(read_base_records(base)):
        model = "An earlier base model" if depth else "The base model"
        sources += [
            (f"{model} learned from this data, whose terms apply too.", earlier),
            (f"{model}'s teacher learned from this data, whose terms may apply too.", earlier.get("teacher_data", {})),
        ]
    for sentence, data in sources:
        if data.get("dataset"):
            yield sentence
            yield describe_mix(data) if data.get("mix") else table(("", ""), describe_data(data).items())


def describe_student(config: PreTrainedConfig, record: RunRecord) -> dict[str, str]:
    if "teacher" not in record:
        return {}
    return {"Teacher": f"{record['teacher']}, whose answers are its labels", "Layers": str(config.num_hidden_layers)}


def name_model(config: PreTrainedConfig) -> str:
    family = find_family(config.to_dict())
    return config.model_type if family is None else family.name


def describe_user_code(folder: Path) -> dict[str, str]:
    if not (names := list(filter(None, list_user_classes(str(folder), {})))):
        return {}
    return {"Its author's own code": f"{' and '.join(names)}, which the text of this card does not describe"}


def describe_format(folder: Path) -> dict[str, str]:
    if not holds_export(folder):
        return {}
    return {"Format": "ONNX, in " + ("int8" if read_json(folder / MANIFEST).get("int8") else "float32")}


def describe_parser(processor: AbscProcessor) -> dict[str, str]:
    meta = processor.parser.nlp.meta
    if not processor.parser.has_tree:
        language = "any language" if meta["lang"] == ANY_LANGUAGE else f"the language {meta['lang']}"
        return {"Parser": f"none. spaCy's rules for {language} split the words"}
    return {
        "Parser": f"spaCy's {meta['lang']}_{meta['name']} {meta['version']}, included",
        "Its licence": meta.get("license") or "not stated",
        "Trained on": "supplied parses, which it needs as input too" if processor.supplied_parses else "its parses",
    }


def describe_checkpoint(
    folder: Path, config: PreTrainedConfig, processor: AbscProcessor, record: RunRecord, base: str
) -> str:
    """Return the tables of what the checkpoint was made from. `base` names its backbone or its word vectors."""
    facts = {
        "Model": name_model(config),
        **describe_user_code(folder),
        "Base model or vectors": hub_name(base) or Path(base).name or UNKNOWN,
        "Labels": ", ".join(config.id2label.values()),
        **describe_data(record),
        **describe_student(config, record),
        **describe_parser(processor),
        **describe_format(folder),
        "Longest input": f"{processor.max_length} subwords. A longer text is cut to a window around the aspect",
    }
    parts = [table(("", ""), facts.items())]
    if record.get("mix"):
        parts.append(describe_mix(record))
    return "\n\n".join([*parts, *describe_inherited_data(record, base)])


def scores_by_split(record: RunRecord) -> dict[str, dict[str, float]]:
    """Return the recorded scores of each split. Accuracy without macro-F1 is from a user's own metric, and left out."""
    splits = {}
    for split, prefix in (("validation", "validation_"), ("test", "")):
        scores = {name: record[prefix + name] for name in METRICS if record.get(prefix + name) is not None}
        if scores and ("accuracy" in scores) == ("macro_f1" in scores):
            splits[split] = scores
    return splits


def describe_results(record: RunRecord) -> str:
    """Return the table of scores, with how the weights were chosen."""
    selection = SELECTION.get(record.get("selected_on", ""), "")
    if averaged := record.get("averaged"):
        selection = f"These weights are the mean of the last {len(averaged)} checkpoints. No score was used for that."
    splits = scores_by_split(record)
    if not splits:
        return f"No score on labelled data is recorded. {selection}".strip()
    names = [name for name in METRICS if any(name in scores for scores in splits.values())]
    header = ("Split", *(METRICS[name] for name in names))
    rows = [
        (split, *(f"{100 * scores[name]:.1f}" if name in scores else "" for name in names))
        for split, scores in splits.items()
    ]
    caveat = f" {MIX_VALIDATION}" if record.get("dataset") == MIX_ALONE else ""
    return f"In per cent, from one run. {selection}{caveat}\n\n{table(header, rows)}"


def describe_settings(config: PreTrainedConfig, record: RunRecord) -> str:
    settings = settings_in_use(config) | record.get("hyperparameters", {})
    return table(("Name", "Value"), [(name, value) for name, value in settings.items() if value is not None])


def install_command(folder: Path, processor: AbscProcessor) -> str:
    """Return the shell command that installs what it takes to load the folder."""
    plugins = list_plugins(processor.parser.config or processor.parser.nlp.config.to_str())
    if holds_export(folder):
        return " ".join(['pip install ".[onnx]"', *plugins]) + "  # in a clone of syntax-absc, for its onnx extra"
    return " ".join(["pip install", *(f'"{requirement}"' for requirement in REQUIREMENTS), *plugins])


def loading_code(folder: Path) -> str:
    """Return the lines of Python that load the checkpoint as `pipe`."""
    checkpoint = f"checkpoint = {json.dumps(str(folder))}"
    if holds_export(folder):
        return f"import absc\n\n{checkpoint}\npipe = absc.load(checkpoint)"
    return (
        f"from transformers import pipeline\n\n{checkpoint}\npipe = pipeline(model=checkpoint, trust_remote_code=True)"
    )


def hub_dataset(name: str) -> tuple[str | None, str | None]:
    """Return the repo and the config of a data set that came from the Hub."""
    repo, _, config = name.partition(":")
    return hub_name(repo), config or None


def find_language(processor: AbscProcessor, base: str) -> str | list[str] | None:
    """Return the languages for the card's metadata.

    These are the recorded ones, or else the parser's. They are the backbone's instead if the model was trained on
    supplied parses, or if the backbone does not list the parser's language.
    """
    if recorded := [language.replace(ANY_LANGUAGE, "multilingual") for language in processor.languages]:
        return recorded[0] if len(recorded) == 1 else recorded
    own = str(processor.parser.nlp.lang).replace(ANY_LANGUAGE, "multilingual")
    known = backbone_languages(base)
    if processor.supplied_parses or (known and not {own, "multilingual"} & {*known}):
        return known[0] if len(known) == 1 else known or None
    return own


def eval_results(record: RunRecord) -> list[EvalResult]:
    """Return the scores as the entries of the card's `model-index`."""
    dataset = record.get("dataset") or "unnamed"
    repo, config = hub_dataset(dataset)
    return [
        EvalResult(
            task_type="text-classification",
            task_name="Aspect-based sentiment",
            dataset_type=repo or re.sub(r"[^\w.-]+", "-", dataset, flags=re.ASCII),
            dataset_config=config if repo else None,
            dataset_name=dataset,
            dataset_split=split,
            metric_type=name,
            metric_name=METRICS[name],
            metric_value=round(value, 4),
            metric_args={"selected_on": record.get("selected_on")},
        )
        for split, scores in scores_by_split(record).items()
        for name, value in scores.items()
    ]


def make_card(folder: Path, config: PreTrainedConfig, processor: AbscProcessor, record: RunRecord) -> ModelCard:
    """Build the card of the checkpoint in `folder`. A user's words are only ever values, never part of the template."""
    base = record.get("backbone") or processor.tokenizer.name_or_path
    template = f"{config.model_type}.md" if find_family(config.to_dict()) else "own.md"
    metadata = ModelCardData(
        library_name="transformers",
        language=find_language(processor, base),
        datasets=[repo for name in weigh_sets(record) if (repo := hub_dataset(name)[0])] or None,
        tags=["aspect-based-sentiment-analysis", TAG],
        base_model=hub_name(base),
        inference=False,  # the Hub's widget runs no custom code
        model_name=folder.absolute().name,
        eval_results=eval_results(record) or None,
    )
    card = ModelCard.from_template(
        metadata,
        template_str=files("absc.model_cards").joinpath(template).read_text(encoding="utf-8"),
        family=name_model(config),
        heads=[head.name for head in heads_of(config)],
        has_parser=processor.parser.has_tree,
        config=config,
        install_command=install_command(folder, processor),
        loading_code=loading_code(folder),
        facts=describe_checkpoint(folder, config, processor, record, base),
        results=describe_results(record),
        settings=describe_settings(config, record),
    )
    card.text += "\n"  # Jinja drops the template's last line break
    return card


def write_card(folder: Path, config: PreTrainedConfig, processor: AbscProcessor, record: RunRecord) -> None:
    """Write the card as README.md. A README.md that is not one of these cards stays as it is."""
    path = folder / CARD
    if path.exists() and path.stat().st_size and f"- {TAG}".encode() not in path.read_bytes().splitlines():
        logger.warning("%s is not a card of %s, so it is left as it is.", path, TAG)
    else:
        write_durably(path, str(make_card(folder, config, processor, record)))


def card_for_repo(folder: Path, repo_id: str) -> bytes:
    """Return the folder's card, with any edits, and with the repo's name in its snippet."""
    return NAMING_LINE.sub(f'checkpoint = "{repo_id}"'.encode(), (folder / CARD).read_bytes())
