"""Write the predictions most worth checking to a spreadsheet, which `absc train` takes back."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from absc.cli.flags import add_predictions, checked
from absc.cli.output import write_out
from absc.utils import values


def add_flags(parser: ArgumentParser) -> None:
    add_predictions(parser, "ending in .xlsx")
    parser.add_argument("--rows", type=checked(values.positive), default=200, metavar="N", help="default: %(default)s")


def run(options: Namespace) -> None:
    from absc.reporting.checking import write_review

    output = Path(options.output_file)
    rows = write_review(options.predictions, output, options.rows, options.overwrite, options.encoding)
    files = ["--train_file", str(output), "--other_texts", options.predictions]
    write_out(
        f"Wrote {rows} rows to {output}. Choose each row's label, also where the model is right, and then run:\n"
        f"absc train --backbone CHECKPOINT {shlex.join(files)} --output_dir FOLDER\n"
    )
