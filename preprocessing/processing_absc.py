"""The processor: raw text and aspects in, model inputs out."""

import importlib
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from spacy.language import Language
from transformers import (
    AutoTokenizer,
    BatchFeature,
    PreTrainedConfig,
    PreTrainedTokenizerBase,
    ProcessorMixin,
    SequenceFeatureExtractor,
)
from transformers.dynamic_module_utils import custom_object_save
from transformers.utils import PROCESSOR_NAME, cached_file

from .alignment_absc import AbscFeatures, token_offsets
from .document_absc import (
    AspectName,
    Document,
    batch_rows,
    check_document_row,
    check_topics,
    read_document,
    resolve_aspects,
    with_absent_topics,
)
from .errors_absc import InputError, excerpt, located
from .features_absc import (
    FULL_STOP,
    LAYOUTS,
    FeatureBuilder,
    LayoutName,
    aspect_words,
    name_vocabulary,
    name_words,
    read_special_tokens,
    relation_vocabulary,
    sentence_words,
    split_new_words,
    split_words,
    without_spaces,
)
from .parsing_absc import LINES_VERSION, SIGNS_VERSION, UNCLEANED_VERSION, Parser, Splitter
from .pipeline_absc import AbscPipeline  # noqa: F401  (a save copies the files that this one imports)
from .requests_absc import TOO_LONG, check_length, may_truncate, padded_length, with_length
from .targets_absc import LabelledWindow, aspect_targets, collate, document_rows, list_heads, with_typed_blanks
from .text_absc import Span, check_text
from .trees_absc import Parse, read_conllu, surface_offsets, walk_tree

FORMAT_VERSION = LINES_VERSION
PARSER_VERSION, SPLITTER_VERSION = 2, 3  # which clean a text and drop its emoji, with a parser and without
DEFAULT_LENGTH = 512
HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")
OPTIONS = ("layout", "max_length", "relations", "tags", "supplied_parses", "languages")


def hub_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in HUB_OPTIONS if options.get(name) is not None}


def file_fetcher(source: str, options: Mapping[str, Any]) -> Callable[[str], Path]:
    """Return a function that gives the local path of a file in a folder or a Hub repo."""

    def fetch(name: str) -> Path:
        path = cached_file(source, name, **hub_options(options))
        if path is None:
            raise OSError(f"{source} has no {name}. Use a checkpoint that was saved together with its processor.")
        return Path(path)

    return fetch


def warn_of_unread(document: Document) -> None:
    parse = document.parse

    def has_words(span: Span) -> bool:
        return any(parse.starts[word] < span[1] and span[0] < parse.ends[word] for word in parse.covering(span))

    if unread := next((aspect.spans[0] for aspect in document.aspects if not has_words(aspect.spans[0])), None):
        warnings.warn(
            f"The aspect {excerpt(document.text[slice(*unread)])} is markup or emoji, which this model does not read, "
            "so the word beside it stands in. Name words of the text.",
            stacklevel=1,
        )


# Trainer's default collator calls `pad` only for a tokenizer or a `SequenceFeatureExtractor`.
class AbscProcessor(ProcessorMixin, SequenceFeatureExtractor):
    """Carries a tokenizer and a spaCy pipeline, and turns texts and their aspects into per-token features.

    Args:
        tokenizer: The backbone's tokenizer.
        parser: A spaCy pipeline with a dependency parser. It is saved with the processor. For a model that uses no
            tree, `absc.load_parser("blank:en")` will do.
        layout: The model's `config.layout`.
        max_length: The most subwords in an input. A longer text is cut to a window around the aspect.
        relations: The dependency relations, or paths, that have ids. By default, the parser's single relations.
        tags: The parts of speech that have ids, in a graph layout. By default, the parser's.
        supplied_parses: The model learned from another parser's trees, so raw text gets a warning.
        languages: The codes of those that the model learned from, such as `["es"]`. By default, the parser's counts.
    """

    _auto_class = "AutoProcessor"
    tokenizer: PreTrainedTokenizerBase

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        parser: Language | Parser,
        layout: LayoutName = "g",
        max_length: int = DEFAULT_LENGTH,
        relations: Sequence[str] | None = None,
        tags: Sequence[str] | None = None,
        supplied_parses: bool = False,
        languages: Sequence[str] = (),
    ) -> None:
        if layout not in LAYOUTS:
            raise InputError(f"layout={layout!r} is not valid. Use one of {', '.join(LAYOUTS)}.")
        check_length(max_length)
        if self.has_own_distances and "distances" not in LAYOUTS[layout].inputs:
            raise InputError(
                f"{type(self).__name__} overrides word_distances, and a model with the {layout!r} layout reads no "
                "distances. Use that processor with SIR-ABSC or the one-pass model."
            )
        super().__init__(tokenizer)
        self.parser = Parser.from_spacy(parser) if isinstance(parser, Language) else parser
        if LAYOUTS[layout].is_graph and not self.parser.has_tree:
            raise InputError("TextGT reads the dependency tree. Give it a parser, such as en_core_web_sm.")
        self.layout = layout
        self.max_length = max_length
        self.relations = relation_vocabulary(layout, self.parser.relations) if relations is None else list(relations)
        if tags is None:
            tags = name_vocabulary(self.parser.tags) if LAYOUTS[layout].is_graph else []
        self.tags = list(tags)
        self.relation_ids = {name: index for index, name in enumerate(self.relations)}
        self.tag_ids = {name: index for index, name in enumerate(self.tags)}
        self.supplied_parses = supplied_parses
        self.languages = [languages] if isinstance(languages, str) else list(languages)
        # A tokenizer's first call changes its state. Making it here keeps the hash that `datasets.map` takes steady.
        self.special_tokens = read_special_tokens(tokenizer)
        split_new_words(tokenizer, ["a"])

    @property
    def model_input_names(self) -> list[str]:
        return list(LAYOUTS[self.layout].inputs)

    def word_distances(self, parse: Parse, aspect: Sequence[int]) -> Sequence[int]:
        """Return each word's distance from an aspect, which by default counts the hops in the dependency tree.

        Override this method for a distance of your own. Training, the pipeline and evaluation all call it.

        Args:
            parse: The text's words, with their `tags`, `heads`, `relations` and `sentences`.
            aspect: The indices of the aspect's words, in ascending order.

        Returns:
            A whole number for each of `parse.words`. [g] reads a word whose distance is within its radius, and never
            one with a negative distance. For the one-pass model, the aspect's words must be 0, and no others.
        """
        if not self.parser.has_tree:
            return list(map(abs, surface_offsets(len(parse.words), aspect)))
        return walk_tree(parse.heads, parse.relations, aspect)[0]

    @property
    def has_own_distances(self) -> bool:
        """Whether a subclass overrides `word_distances`. Otherwise only the words of a window are measured."""
        return type(self).word_distances is not AbscProcessor.word_distances

    def __call__(
        self,
        text: str | Sequence[str],
        aspect: AspectName | Sequence[AspectName | Sequence[AspectName]] | None = None,
        return_tensors: str | None = None,
        *,
        parse: str | Sequence[str | None] | None = None,
        span_tags: bool = False,
        text_pair: str | Sequence[str] | None = None,
        padding: bool | str = False,
        truncation: bool | str | None = None,
        max_length: int | None = None,
        return_offsets_mapping: bool = False,
    ) -> AbscFeatures:
        """Make one row of features for each aspect.

        Args:
            text: A text, or a list of them.
            aspect: For each text, an aspect or a list of them. An aspect is a string, `{"start": i, "end": j}`,
                `{"aspect": string, "occurrence": n}` or `{"spans": [[i, j], ...]}`.
            return_tensors: `"pt"` or `"np"` pads the rows into a batch. `None` leaves plain lists, for `datasets.map`.
            parse: For each text, its parse as CoNLL-U, to be used in place of spaCy's.
            span_tags: Add what the one-pass model's tagging head learns from. Give all aspects of each text then. A
                text with none gets one row, which needs no label.
            text_pair: A tokenizer's name for `aspect`.
            padding: `True` pads the lists to the longest, and `"max_length"` to that length.
            truncation: `False` refuses a long text, which is otherwise cut to a window around the aspect.
            max_length: In place of the processor's own.
            return_offsets_mapping: Add `offset_mapping`, with each token's start and end in its text, or (0, 0) for one
                that is no part of it. Remove it before you pass the features to the model.

        Returns:
            The model's inputs. Their `word_ids(row)` gives each token's word, as an index into `parses[row].words`.
        """
        if aspect is not None and text_pair is not None:
            raise InputError("aspect and text_pair are two names for one argument. Give either.")
        aspect = text_pair if aspect is None else aspect
        limited = with_length(self, max_length)
        least = padded_length(padding, limited.max_length)
        truncates = may_truncate(truncation)
        if span_tags and not LAYOUTS[self.layout].is_staged:
            raise InputError("Only the one-pass model has a tagging head. Leave span_tags out.")
        single = isinstance(text, str) or not isinstance(text, Sequence)
        texts: Sequence[Any] = [text] if single else text
        aspects: Any = [aspect] if single else aspect
        parses: Any = [parse] * len(texts) if single or parse is None else parse
        for name, entries in (("aspect", aspects), ("parse", parses)):
            if isinstance(entries, str) or not isinstance(entries, Sequence) or len(entries) != len(texts):
                raise InputError(
                    f"There are {len(texts)} texts, and {name} is {excerpt(entries)}. Give one entry a text."
                )
        documents = []
        for number, (string, named, conllu) in enumerate(zip(texts, aspects, parses, strict=True)):
            with located(number):
                documents.append(Document(check_text(string), conllu=conllu).asking(resolve_aspects(string, named)))
        documents = self.parse_documents(documents, 0, True)  # with parts of speech, for the caller's `parses`
        rows: list[dict[str, Any]] = []
        row_parses, word_ids = [], []
        for number, (document, builder) in enumerate(zip(documents, limited.feature_builders(documents), strict=True)):
            with located(number):
                for spans in [aspect.spans for aspect in document.aspects] or [()] * span_tags:
                    features, windowed, words = builder.aspect_row(spans)
                    if windowed and not truncates:
                        raise InputError(TOO_LONG)
                    if span_tags:
                        features |= aspect_targets(LabelledWindow(document, builder, builder.window(words)))
                    row_parses.append(document.parse)
                    word_ids.append(builder.word_ids(spans, words))
                    rows.append(features)
                    if return_offsets_mapping:
                        rows[-1]["offset_mapping"] = token_offsets(self.tokenizer, builder, words, word_ids[-1])
        if return_tensors is not None:
            batch = self.pad(rows, padding, limited.max_length, return_tensors=return_tensors)
            return AbscFeatures(batch, row_parses, word_ids)
        if least is not None and rows:
            padded = self.pad(rows, padding, limited.max_length)
            rows = [{name: padded[name][index] for name in padded} for index in range(len(rows))]
        if single and not isinstance(aspect, list | tuple):
            return AbscFeatures(rows[0], row_parses, word_ids)
        names = self.model_input_names + ["offset_mapping"] * return_offsets_mapping + ["span_tags"] * span_tags
        return AbscFeatures({name: [row[name] for row in rows] for name in names}, row_parses, word_ids)

    def encode_documents(
        self,
        documents: Iterable[Mapping[str, Any]] | Mapping[str, Sequence[Any]],
        config: PreTrainedConfig,
        topics: Sequence[str] = (),
    ) -> BatchFeature:
        """Make a model's training rows: one for each labelled aspect or, for the one-pass model, for each window.

        Args:
            documents: Texts with their aspects, opinions and topics. Give a list of dicts, or a dict of columns as
                `Dataset.map(batched=True)` does.
            config: The model's config. It gives the classes, and the heads whose targets are made.
            topics: Names to teach as not mentioned, in each document whose topics are complete and do not list them.

        Returns:
            The rows, as a dict of columns. They need not be as many as the documents, so `map` needs `remove_columns`.

        Examples:
            >>> rows = data.map(
            ...     processor.encode_documents,
            ...     batched=True,
            ...     fn_kwargs={"config": model.config},
            ...     remove_columns=data.column_names,
            ... )
        """
        is_batch = isinstance(documents, Mapping)
        read = []
        for index, row in enumerate(batch_rows(documents) if isinstance(documents, Mapping) else documents):
            with located(index):
                document = with_absent_topics(read_document(check_document_row(row)), check_topics(topics))
                read.append(document._replace(place=f"Text {index}"))
        classes = [name for _, name in sorted(config.id2label.items())]
        columns = self.training_columns(self.parse_documents(read), list_heads(config), classes)
        return BatchFeature(with_typed_blanks(columns) if is_batch else columns)

    def training_columns(
        self, documents: Sequence[Document], heads: Sequence[str], classes: Sequence[str]
    ) -> dict[str, list[Any]]:
        """Return the rows of parsed documents as columns, with the targets of these heads."""
        columns: dict[str, list[Any]] = {name: [] for name in (*self.model_input_names, "label")}
        for document, builder in zip(documents, self.feature_builders(documents), strict=True):
            with located(document.place):
                for row in document_rows(document, builder, heads, classes):
                    for name, values in row.items():
                        columns.setdefault(name, []).append(values)
        return columns

    def parse_documents(
        self, documents: Sequence[Document], first: int = 0, with_phrases: bool = False
    ) -> list[Document]:
        """Give each document its parse: the one that it brings, or the parser's. Errors number them from `first`.

        Parts of speech cost time, so only a graph layout, a distance of a subclass's own and `with_phrases` get them.
        """
        parses = {}
        for number, document in enumerate(documents, first):
            if document.conllu is not None:
                with located(number):
                    parses[number] = read_conllu(document.text, document.conllu)
        self.warn_of_other_parser(documents)
        if raw := {number: doc.text for number, doc in enumerate(documents, first) if number not in parses}:
            with_tags = with_phrases or LAYOUTS[self.layout].is_graph or self.has_own_distances
            parses |= zip(raw, self.parser(raw.values(), with_tags), strict=True)
        parsed = [document._replace(parse=parses[number]) for number, document in enumerate(documents, first)]
        for document in parsed:
            warn_of_unread(document)
        return parsed

    def warn_of_other_parser(self, documents: Sequence[Document]) -> None:
        is_as_trained = all((document.conllu is not None) == self.supplied_parses for document in documents)
        if is_as_trained or not LAYOUTS[self.layout].needs_parse or not self.parser.has_tree:
            return
        if self.supplied_parses:
            cause = (
                "was trained on supplied parses, and is given raw text. spaCy parses it, but spaCy's relations differ"
            )
            fix = "Pass each text's parse as CoNLL-U"
        else:
            cause = "was trained on spaCy's parses, and is given supplied ones, whose relations may differ"
            fix = "Leave the parses out"
        warnings.warn(f"This model {cause}, which costs accuracy. {fix}.", stacklevel=1)

    def feature_builders(self, documents: Sequence[Document]) -> list[FeatureBuilder]:
        """Split parsed documents into subwords. Those with the same parse share their builder."""
        distinct = {id(document.parse): document for document in documents}
        words = [word for document in distinct.values() for word in sentence_words(document.parse)]
        if LAYOUTS[self.layout].is_staged:
            words.append(FULL_STOP)
        else:
            mentions = ((document, aspect.spans[0]) for document in documents for aspect in document.aspects)
            words += [word for document, span in mentions for word in aspect_words(document.text, document.parse, span)]
        names = {topic.query for document in documents for topic in document.topics}
        subwords = split_words(self.tokenizer, [*words, *(word for name in names for word in name_words(name))])
        if not self.parser.has_tree:
            subwords = without_spaces(self.tokenizer, subwords)
        builders = {key: FeatureBuilder(self, document, subwords) for key, document in distinct.items()}
        return [builders[id(document.parse)] for document in documents]

    def collate(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, torch.Tensor]:
        """Pad rows of features into a batch. `label` becomes `labels`, and a column of your own is passed on.

        A row of the one-pass model may hold all aspects of a window. The batch then has a dimension for the aspects.
        """
        return collate(rows, LAYOUTS[self.layout], self.tokenizer.pad_token_id)

    def pad(
        self,
        encoded_inputs: Sequence[Mapping[str, Any]] | Mapping[str, Sequence[Any]],
        padding: bool | str = True,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        return_tensors: str | None = None,
    ) -> BatchFeature:
        """Collate with the arguments of a tokenizer's `pad`, for `DataCollatorWithPadding(processor)`."""
        rows = encoded_inputs
        if isinstance(rows, Mapping):
            rows = [dict(zip(rows, values, strict=True)) for values in zip(*rows.values(), strict=True)]
        least = padded_length(padding, max_length or self.max_length) or 1
        batch = collate(rows, LAYOUTS[self.layout], self.tokenizer.pad_token_id, least, pad_to_multiple_of or 1)
        if return_tensors is None:
            return BatchFeature({name: values.tolist() for name, values in batch.items()})
        return BatchFeature(batch, tensor_type=return_tensors)

    def to_dict(self) -> dict[str, Any]:
        version = PARSER_VERSION if self.parser.has_tree else SPLITTER_VERSION
        version = SIGNS_VERSION if self.parser.reads_signs else version if self.parser.cleans else UNCLEANED_VERSION
        version = LINES_VERSION if self.parser.marks_lines else version
        kind = {"format_version": version} | ({} if self.parser.has_tree else {"language": self.parser.language})
        options = {name: getattr(self, name) for name in OPTIONS}
        if not self.languages:
            del options["languages"]  # so that an older checkpoint keeps the digest by which a stopped job knows it
        # A class in a script or a notebook has no file to save. Its parent, which is named then, refuses to load.
        saved = AbscProcessor if type(self).__module__ == "__main__" else type(self)
        return {
            "processor_class": type(self).__name__,
            "auto_map": {"AutoProcessor": f"{saved.__module__.rpartition('.')[2]}.{saved.__name__}"},
            **kind,
            **options,
        }

    def push_to_hub(self, *args: Any, private: bool | None = True, **kwargs: Any) -> Any:
        """Upload as transformers does, but a new repo is private unless `private` is False."""
        return super().push_to_hub(*args, private=private, **kwargs)

    def save_pretrained(self, save_directory: str | os.PathLike[str], push_to_hub: bool = False, **kwargs: Any) -> Any:
        if push_to_hub:  # the base class would upload only the files that it wrote itself
            self.push_to_hub(kwargs.pop("repo_id", Path(save_directory).name), **kwargs)
        # transformers copies a subclass's file as it is. That is complete only if it came from a checkpoint.
        if type(self) is AbscProcessor or __name__.startswith("transformers_modules."):
            return self._write_files(Path(save_directory))
        shipping = importlib.import_module("absc.models.shipping")
        with shipping.sparing_user_files(Path(save_directory)) as scratch:
            files = self._write_files(scratch)
            custom_object_save(AbscProcessor.__new__(AbscProcessor), scratch)
            shipping.ship_processor(self, scratch)
        return [str(Path(save_directory, Path(file).name)) for file in files]

    def _write_files(self, folder: Path) -> list[str]:
        files = super().save_pretrained(os.fspath(folder))
        self.parser.save(folder)
        return files

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike[str], **kwargs: Any) -> Self:
        """Load from a folder or the Hub. The constructor's options, such as `max_length`, replace the saved ones."""
        source = os.fspath(pretrained_model_name_or_path)
        hub, fetch = hub_options(kwargs), file_fetcher(source, kwargs)

        def read_json(name: str) -> Any:
            try:
                return json.loads(fetch(name).read_bytes())
            except ValueError as error:
                raise InputError(f"{source}: {name} is damaged ({error}). Copy the checkpoint again.") from None

        saved = read_json(PROCESSOR_NAME)
        if saved["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{source} has a processor of format version {saved['format_version']}, and this code reads up to "
                f"{FORMAT_VERSION}. Upgrade syntax-absc, or load it through AutoProcessor with trust_remote_code=True."
            )
        saved_by = saved.get("processor_class", AbscProcessor.__name__)
        if saved_by not in (base.__name__ for base in cls.__mro__):
            raise InputError(
                f"{source} has a processor that was saved by the class {saved_by}, and {cls.__name__} may make other "
                f"features. Load it with {saved_by}.from_pretrained(folder), and pass that to absc.AbscPipeline. To "
                f"train on from it, add --processor MODULE:{saved_by}."
            )
        for name in ("tokenizer.json", "tokenizer_config.json"):  # transformers would make do without either
            read_json(name)
        # The blank config keeps AutoTokenizer from reading the model's, and asking on stdin whether to run its code.
        tokenizer = AutoTokenizer.from_pretrained(source, config=PreTrainedConfig(), trust_remote_code=False, **hub)
        options = {name: value for name, value in (saved | kwargs).items() if name in OPTIONS}
        parser = Splitter(saved["language"]) if "language" in saved else Parser.load(fetch)
        return cls(tokenizer, parser.in_format(saved["format_version"]), **options)


# As remote code this module is not bound on its parent package, and `datasets.map` then fails to hash the processor.
setattr(importlib.import_module(__package__), __name__.rpartition(".")[2], sys.modules[__name__])


# transformers takes these lines for imports. After a failed download it fetches only the missing files that this module
# names itself, so without them every later load would fail too.
INDIRECT_IMPORTS = """
import .decoding_absc
import .languages_absc
import .topics_absc
"""
