"""Write a data file as JSON Lines."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from absc.cli.flags import add_file_flags, add_label_flags, add_overwrite_flag, read_options
from absc.cli.output import write_out
from absc.data.readers import Reading, read_file
from absc.data.readers.examples import describe_example
from absc.data.readers.inputs import LAYERS_LEFT_OUT
from absc.data.readers.labels import Labeller
from absc.utils.outputs import OutputFile
from absc_preprocessing.document_absc import describe_document


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("file")
    parser.add_argument("--output_file", help="default: standard output")
    add_overwrite_flag(parser)
    parser.add_argument(
        "--documents",
        action="store_true",
        help="a line for each text, with its aspects, opinions and topics (default: a line for each aspect)",
    )
    add_label_flags(parser)
    add_file_flags(parser, several_texts=True)


def list_aspect_rows(reading: Reading, labeller: Labeller) -> list[dict[str, Any]]:
    """Return a row for each aspect, or for each text if the file has no aspects."""
    reading.notes[LAYERS_LEFT_OUT] += sum(bool(document.opinions or document.topics) for document in reading.documents)
    examples = labeller.examples(reading)
    if reading.examples:
        return list(map(describe_example, examples))
    return [{"text": text.text} | ({} if text.conllu is None else {"parse": text.conllu}) for text in reading.texts]


def run(options: Namespace) -> None:
    reading = read_file(options.file, read_options(options), needs_aspects=False, wants_layers=options.documents)
    labeller = Labeller(options.labels, options.label_map or {}, options.keep_conflict)
    if options.documents:
        rows = [describe_document(document) for document in labeller.documents(reading)]
    else:
        rows = list_aspect_rows(reading, labeller)
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    if options.output_file is None:
        write_out(lines)
        return
    target = OutputFile(Path(options.output_file), options.overwrite)
    target.check([options.file])
    target.write(lines)
