"""Draw the dependency tree, and what a model attends to for one aspect or topic."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from absc.cli.flags import (
    add_device_flag,
    add_overwrite_flag,
    add_trust_flag,
    checked,
)
from absc.cli.output import format_results, write_out
from absc.utils import values
from absc.utils.outputs import OutputFile


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("checkpoint", help="a folder or a Hub name")
    parser.add_argument("--text", required=True)
    asked = parser.add_mutually_exclusive_group(required=True)
    asked.add_argument("--aspect", help="words of the text")
    asked.add_argument("--topic", help="a name that need not be in the text")
    parser.add_argument("--output_file", required=True, help="ending in .html, .png or .svg")
    add_overwrite_flag(parser)
    parser.add_argument("--compare", metavar="CHECKPOINT", help="a second model, drawn beside the first")
    parser.add_argument(
        "--layer", type=checked(values.positive), help="for TextGT's word-by-word picture (default: the middle one)"
    )
    add_trust_flag(parser)
    add_device_flag(parser)


def run(options: Namespace) -> None:
    from absc.explanation.explaining import explain, make_request
    from absc.models.loading import load_for_command
    from absc.utils.figures import check_picture_file

    check_picture_file(OutputFile(Path(options.output_file), options.overwrite))
    asked = options.aspect if options.topic is None else {"topic": options.topic}
    make_request(options.text, asked)  # before the models load
    load = partial(load_for_command, device=options.device, trust_remote_code=options.trust_remote_code)
    pipe = load(options.checkpoint)
    other = None if options.compare is None else load(options.compare)
    explanation = explain(pipe, options.text, asked, other, options.layer)
    explanation.save(options.output_file, overwrite=options.overwrite)
    write_out(f"{format_results(explanation.predictions)}\n{options.output_file}\n")
