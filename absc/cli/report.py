"""Sum up a file of predictions as a web page and a CSV table, and print the findings."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from absc.cli.flags import Once, add_predictions
from absc.cli.output import write_out
from absc.reporting.dates import ORDERS, PERIODS

if TYPE_CHECKING:
    from absc.reporting.writing import Report


def add_report_flags(parser: ArgumentParser) -> None:
    """Add the flags that `absc analyze` has too."""
    add = parser.add_argument
    add("--group_by", action="append", metavar="COLUMN", help="compares its groups, such as products. Repeat for more")
    add("--date_column", action=Once, metavar="COLUMN", help="adds trends")
    add("--period", choices=PERIODS, help="of the trends (default: chosen from the dates)")
    add("--date_order", choices=ORDERS, help="for dates such as 05/06/18, where no row tells day from month")
    add("--export_date", metavar="YYYY-MM-DD", help="the day from which `3 weeks ago` and `May 31` count back")
    add("--rating_column", action=Once, metavar="COLUMN", help="adds what each complaint costs in stars")
    add("--sort", choices=("mentions", "negative"), default="mentions", help="of the full list (default: %(default)s)")


def add_flags(parser: ArgumentParser) -> None:
    add_predictions(parser, "the page. The table goes beside it, as NAME.table.csv")
    add_report_flags(parser)
    parser.add_argument("--terms_file", action=Once, help="regroup the aspects under its topics, and not by theme")
    parser.add_argument("--json", action="store_true", help="print the findings, figures and changes as JSON")


def print_report(report: "Report", files: Sequence[Path], as_json: bool) -> None:
    if as_json:
        write_out(json.dumps(report.as_dict()) + "\n")
    else:
        write_out(f"{report!r}\n\n" + "".join(f"{file}\n" for file in files))


def run(options: Namespace) -> None:
    from absc.reporting.writing import report, table_path

    made = report(**{name: value for name, value in vars(options).items() if name not in ("command", "json")})
    page = Path(options.output_file)
    print_report(made, [page, table_path(page)], options.json)
