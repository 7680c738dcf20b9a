"""Draft a file of topics from the aspects and opinions in a file of predictions."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from absc.cli.flags import add_predictions, checked
from absc.cli.output import write_out
from absc.themes import ENCODER
from absc.utils import values


def add_flags(parser: ArgumentParser) -> None:
    add_predictions(parser, "a text file to edit, for `report --terms_file` and `predict --topics_file`")
    add = parser.add_argument
    add("--topics", type=checked(values.positive), default=30, metavar="N", help="the most (default: %(default)s)")
    add("--encoder", default=ENCODER, help="a sentence encoder's Hub name or folder (default: %(default)s)")


def run(options: Namespace) -> None:
    from absc.themes.drafting import draft_topics

    output = Path(options.output_file)
    topics, share = draft_topics(
        options.predictions, output, options.topics, options.encoder, options.overwrite, options.encoding
    )
    write_out(f"{topics} topics, which hold {share:.0%} of the mentions. Wrote {output}\n")
