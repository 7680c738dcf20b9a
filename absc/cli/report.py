"""Sum up a file of predictions as a web page and a CSV table."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from absc.cli.flags import Once, add_predictions
from absc.cli.output import write_out
from absc.reporting.dates import ORDERS, PERIODS


def add_flags(parser: ArgumentParser) -> None:
    add_predictions(parser, "the page. The table goes beside it, as NAME.table.csv")
    add = parser.add_argument
    add("--group_by", action="append", metavar="COLUMN", help="such as a product. Repeat for more")
    add("--date_column", action=Once, metavar="COLUMN", help="adds trends")
    add("--period", choices=PERIODS, help="of the trends (default: chosen from the dates)")
    add("--date_order", choices=ORDERS, help="for dates such as 05/06/18, where no row tells day from month")
    add("--export_date", metavar="YYYY-MM-DD", help="the day from which `3 weeks ago` and `May 31` count back")
    add(
        "--rating_column",
        action=Once,
        metavar="COLUMN",
        help="adds the mean stars of the reviews that raise each complaint",
    )
    add("--terms_file", action=Once, help="regroup the aspects under topics, as `absc topics` drafts them")
    add("--sort", choices=("mentions", "negative"), default="mentions", help="of the full list (default: %(default)s)")


def run(options: Namespace) -> None:
    from absc.reporting.writing import report, table_path

    report(**{name: value for name, value in vars(options).items() if name != "command"})
    page = Path(options.output_file)
    write_out(f"{page}\n{table_path(page)}\n")
