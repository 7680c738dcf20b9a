"""Write a data file as JSON Lines."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from absc.cli.flags import (
    add_file_flags,
    add_label_flags,
    read_options,
)
from absc.cli.output import write_out
from absc.data.readers import read_file
from absc.data.readers.labels import Labeller
from absc.utils.files import check_output_file


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("file")
    parser.add_argument("--output_file", help="default: standard output")
    add_label_flags(parser)
    add_file_flags(parser)


def run(options: Namespace) -> None:
    reading = read_file(options.file, read_options(options), needs_aspects=False)
    labeller = Labeller(options.labels, options.label_map or {}, options.keep_conflict)
    rows = [example.to_row() for example in labeller(reading)]
    if not reading.examples:
        rows = [{"text": e.text} | ({} if e.parse is None else {"parse": e.parse}) for e in reading.texts]
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    if options.output_file is None:
        write_out(lines)
        return
    target = Path(options.output_file)
    check_output_file(target, [options.file])
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(lines.encode())
