"""Sum up a file of predictions as a web page and a CSV table."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from absc.cli.output import write_out


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", help="the --output_file of `absc predict`")
    parser.add_argument("--output_file", required=True, help="the page. The table goes beside it, as NAME.table.csv")
    parser.add_argument("--group_by", metavar="COLUMN", help="such as a product or a month")
    parser.add_argument("--sort", choices=("mentions", "negative"), default="mentions", help="default: %(default)s")


def run(options: Namespace) -> None:
    from absc.reporting.writing import write_report

    paths = write_report(options.predictions, Path(options.output_file), options.group_by, options.sort)
    write_out("".join(f"{path}\n" for path in paths))
