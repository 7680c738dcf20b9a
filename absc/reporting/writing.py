"""`absc.report`: from a table of predictions to the report's page and its table."""

from __future__ import annotations

import html
import logging
import re
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absc.data.writers import write_csv
from absc.prediction.terms_file import gather_terms
from absc.reporting.cells import without_invisible
from absc.reporting.mentions import Predictions, read_predictions
from absc.reporting.notes import list_notes
from absc.reporting.options import DateOrder, Period, ReportOptions, Sort, check_options, read_review_columns
from absc.reporting.page import Page, render
from absc.reporting.phrases import complete_negations
from absc.reporting.summary import Summary
from absc.reporting.table import Table
from absc.reporting.tally import Tally
from absc.reporting.topics import gather, uses_themes
from absc.utils import types
from absc.utils.files import naming_failure
from absc.utils.keywords import public
from absc.utils.outputs import OutputFile
from absc.utils.types import StrPath
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.text_absc import Terms

if TYPE_CHECKING:
    from pandas import DataFrame

logger = logging.getLogger(__name__)

CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # with which a review could command a terminal


class Report:
    """What `absc.analyze` and `absc.report` return. A notebook shows it as the page.

    Attributes:
        findings: The sentences that the page opens with.
    """

    def __init__(self, summary: Summary, page: str, table: Table) -> None:
        self.findings: list[str] = [finding.text for finding in summary.findings]
        self._summary = summary
        self._page = page
        self._table = table

    @cached_property
    def table(self) -> DataFrame:
        """The figures of `report.table.csv`, as a pandas DataFrame."""
        import pandas as pd

        return pd.DataFrame(list(self._table), columns=self._table.columns)

    def as_dict(self) -> dict[str, Any]:
        """Return what `--json` prints: the findings, each topic's figures, and the changes over time."""
        return self._summary.as_dict()

    def __repr__(self) -> str:
        return "\n".join(CONTROL_CHARACTER.sub("\ufffd", finding) for finding in self.findings)

    def _repr_html_(self) -> str:
        frame = 'title="Report" sandbox="allow-scripts" style="width: 100%; height: 50em; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(self._page)}"></iframe>'


def table_path(page: Path) -> Path:
    return page.with_suffix(".table.csv")


def check_outputs(page: Path, overwrite: bool, sources: Sequence[Any]) -> list[OutputFile]:
    """Return the page and its table, once both are known to be safe to write."""
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--output_file {page} is no web page. End it in .html, and the table is written beside it.")
    outputs = [OutputFile(page, overwrite), OutputFile(table_path(page), overwrite, "The table beside --output_file")]
    for output in outputs:
        output.check([fspath(source) for source in sources if isinstance(source, str | PathLike)])
    return outputs


def write_report(
    found: Predictions, options: ReportOptions, outputs: Sequence[OutputFile] = (), terms: Terms | None = None
) -> Report:
    """Make the report of predictions that were read with `options.columns`.

    Args:
        outputs: Where to write the page and the table, if anywhere.
        terms: Topics under which to regroup the mentions.
    """
    columns = read_review_columns(found, options)
    mentions = list(map(complete_negations, found.mentions))
    tally = Tally(
        gather(mentions, terms),
        found.classes,
        columns.stars,
        columns.groupings,
        columns.timeline,
        mentions=mentions,
        has_themes=uses_themes(mentions, terms),
    )
    summary = Summary(tally)
    notes = list_notes(found, tally, options, columns)
    source = without_invisible(Path(found.file.name).name)

    page = Page(summary, found.reviews)
    data: dict[str, Any] = page.describe() | {"source": source, "sort": options.sort, "scale": columns.ratings.scale}
    data["notes"] += notes
    page_text = render(data)

    for note in data["notes"]:
        logger.info("%s", note)
    table = Table(tally, options.date_column, options.sort)
    if outputs:
        save(page_text, table, *outputs)
    return Report(summary, page_text, table)


def save(page: str, table: Table, page_file: OutputFile, table_file: OutputFile) -> None:
    """Write both drafts before either replaces its file, so that neither is new without the other."""
    table_file.check()
    with table_file.writing() as table_draft, page_file.writing() as page_draft:
        with naming_failure(table_file.path):
            write_csv(table_draft, dict.fromkeys(table.columns), table)
        page_draft.write_bytes(page.encode())


@public()
def report(
    predictions: StrPath | types.Table,
    output_file: StrPath | None = None,
    *,
    group_by: str | Iterable[str] | None = None,
    date_column: str | None = None,
    period: Period | None = None,
    date_order: DateOrder | None = None,
    export_date: str | date | None = None,
    rating_column: str | None = None,
    terms_file: StrPath | None = None,
    sort: Sort = "mentions",
    encoding: str | None = None,
    overwrite: bool = False,
) -> Report:
    """Sum up predictions, as `absc report` does. They are grouped by theme if they have the column `theme`.

    Args:
        predictions: The table that `absc.predict` returned, or a file that `absc predict` or `absc analyze` wrote.
        output_file: Where to write the page, with the table beside it. Without it, nothing is written.
        group_by: The column whose groups to compare, such as a product, or a list of such columns.
        date_column: The column of the reviews' dates, which adds trends.
        period: The length of a period in the trends. By default, it is chosen from the dates.
        date_order: The order in dates such as 05/06/18, where no row tells the day from the month.
        export_date: The day on which the reviews were exported, from which dates such as "3 weeks ago" count back.
        rating_column: The column of the reviews' ratings, which adds what each complaint costs in stars.
        terms_file: A file of topics and their terms, under which to regroup the aspects. Themes are then not used.
        sort: The order of the full list: by the number of mentions, or by how negative they are.
        encoding: The encoding of a text file of predictions that is not UTF-8, such as "cp1252".
        overwrite: Whether to replace a page or a table that was edited, or that syntax-absc did not write.

    Returns:
        The report, with its findings and its table.

    Raises:
        InputError: If an argument, a column or a cell cannot be used, or an output may not be replaced.

    Examples:
        >>> table = absc.predict("outputs/general", frame)
        >>> absc.report(table, "report.html", group_by="product", date_column="date").findings
    """
    options = check_options(group_by, date_column, period, date_order, export_date, rating_column, sort)
    outputs = [] if output_file is None else check_outputs(Path(output_file), overwrite, [predictions, terms_file])
    terms = None if terms_file is None else gather_terms([], fspath(terms_file))
    return write_report(read_predictions(predictions, options.columns, encoding), options, outputs, terms)
