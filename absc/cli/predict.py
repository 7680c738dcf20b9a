"""Give the sentiment of the aspects in a text, or in every row of a file."""

import json
import warnings
from argparse import Action, ArgumentError, ArgumentParser, Namespace
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from absc.cli.flags import Once, add_checkpoint_flags, add_file_flags, add_overwrite_flag, read_options
from absc.cli.output import format_results, write_out
from absc.data.languages import TextSample, warn_before_predicting
from absc.prediction.answers import ask_about_text
from absc.prediction.bulk import TERMS_AND_TOPICS, predict_file
from absc.prediction.merging import rejects_path
from absc.prediction.topics_file import gather_topics
from absc_preprocessing.errors_absc import InputError


class DescribeTopic(Action):
    """Gives the last `--topic` a description. It is a flag of its own, as a name may have any character."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, values: Any, option_string: str | None = None
    ) -> None:
        if not namespace.topic or not isinstance(namespace.topic[-1], str):
            raise ArgumentError(self, "it describes the --topic before it. Give it once, after that topic")
        namespace.topic = [*namespace.topic[:-1], {"topic": namespace.topic[-1], "description": values}]


def add_flags(parser: ArgumentParser) -> None:
    add_checkpoint_flags(parser)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--text", action=Once)
    source.add_argument("--input_file", action=Once, help="a file of texts, or a data set's folder or Hub name")
    parser.add_argument("--output_file", help="ending in .csv, .tsv, .xlsx, .parquet, .jsonl or .json")
    add_overwrite_flag(parser)
    parser.add_argument(
        "--aspect", action="append", default=[], help="repeat for more (default: a file's own, or those that are found)"
    )
    parser.add_argument(
        "--terms_file", action=Once, help="terms to look for, a topic a line, as in `battery: charger, adapter`"
    )
    parser.add_argument(
        "--topic",
        action="append",
        default=[],
        help="a name that need not be in the text, such as price. Repeat for more",
    )
    parser.add_argument(
        "--topic_description",
        action=DescribeTopic,
        metavar="TEXT",
        help="a few words on what the --topic before it covers",
    )
    parser.add_argument(
        "--topics_file", action=Once, help="topics to ask about: a name a line, or a table of `topic` and `description`"
    )
    add_file_flags(parser, labelled=False, several_texts=True)


def format_counts(counts: dict[str, int], output: Path) -> str:
    kinds = {"no_aspect_found": "with no aspect found", "no_answer": "with no answer", "blank_text": "with no text"}
    parts = [f"{counts['with_results']:,} with results ({counts['aspects']:,} aspects)"]
    parts += [f"{counts[key]:,} {words}" for key, words in kinds.items() if counts[key] or key == "no_aspect_found"]
    line = f"{counts['rows']:,} rows: {', '.join(parts)}, {counts['rejected']:,} rejected."
    return f"{line} Wrote {output}" + (f" and {rejects_path(output)}" if counts["rejected"] else "")


def load_pipeline(options: Namespace) -> Any:
    from absc.models.loading import load_for_command

    running = options.device, options.dtype, options.batch_size
    return load_for_command(options.checkpoint, *running, options.model_labels, options.trust_remote_code)


def run_on_text(options: Namespace) -> None:
    for name, value in {"output_file": options.output_file, **asdict(read_options(options))}.items():
        if value is not None:
            raise InputError(f"--{name} goes with --input_file, not with --text. Drop it.")
    topics = gather_topics(options.topic, options.topics_file)
    if topics and options.terms_file:
        raise InputError(TERMS_AND_TOPICS)
    question = ask_about_text(options.text, options.aspect, options.terms_file, topics)  # before the slow imports
    pipe = load_pipeline(options)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "A text seems to be in another language")  # the command has its own warning
        results = question.label(pipe(question.request, check_language=True))
    warn_before_predicting(TextSample([options.text]), pipe.processor)
    write_out((json.dumps(results, ensure_ascii=False) if options.json else format_results(results)) + "\n")


def run_on_file(options: Namespace) -> None:
    if options.output_file is None:
        raise InputError("--input_file needs a place for the results. Add one, as in --output_file predictions.csv.")
    output = Path(options.output_file)
    load = partial(load_pipeline, options)
    counts = predict_file(
        load,
        options.input_file,
        output,
        read_options(options),
        options.aspect,
        options.terms_file,
        options.topic,
        options.topics_file,
        options.overwrite,
    )
    if counts is not None:
        write_out((json.dumps(counts) if options.json else format_counts(counts, output)) + "\n")


def run(options: Namespace) -> None:
    if options.input_file is None:
        run_on_text(options)
    else:
        run_on_file(options)
