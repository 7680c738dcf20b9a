"""The report's page and its table."""

import base64
import hashlib
import json
import logging
import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from absc.data.writers import write_csv
from absc.prediction.merging import free_names
from absc.reporting.mentions import Predictions
from absc.reporting.tally import SENTENCES_PER_BAR, Cell, Topic, find_negative, negativity, tally
from absc.utils.files import check_output_file, naming_failure, replacing
from absc_preprocessing.errors_absc import InputError

logger = logging.getLogger(__name__)

ALL_GROUPS = "(all)"
OTHER_GROUPS = "(other)"
GROUPS_PER_PAGE = 100
SENTENCES_PER_PAGE = 40_000
PAGE_BYTES = 9_000_000


class Line(NamedTuple):
    """One line of a chart: a topic with its counts in one group."""

    topic: Topic
    cell: Cell


View = tuple[str, list[Line]]  # a group's name and its ranked lines


def natural_order(name: str) -> list[str | tuple[int, str]]:
    """Return a sort key under which "store 2" comes before "store 10"."""
    return [(len(part), part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name.casefold()))]


def make_views(topics: Sequence[Topic], grouped: bool, negative: str | None) -> list[View]:
    """Rank the topics of all groups together, then of each. `negative` is the class to rank by, if not by mentions."""

    def rank(line: Line) -> tuple[float, int, str]:
        return -negativity(line.cell, negative) if negative else 0, -line.cell.counts.total(), line.topic.name

    groups: dict[str, list[Line]] = {}
    for topic in topics if grouped else ():
        for group, cell in topic.groups.items():
            groups.setdefault(group, []).append(Line(topic, cell))
    views = [(ALL_GROUPS, [Line(topic, topic.total()) for topic in topics])]
    views += [(group, groups[group]) for group in sorted(groups, key=natural_order)]
    return [(name, sorted(lines, key=rank)) for name, lines in views]


def count_mentions(lines: Sequence[Line]) -> int:
    return sum(line.cell.counts.total() for line in lines)


def keep_largest_groups(views: Sequence[View]) -> list[View]:
    """The views for the page, in their order, with the smaller groups as one."""
    overall, *groups = views
    if len(groups) <= GROUPS_PER_PAGE:
        return list(views)
    by_size = sorted(groups, key=lambda view: -count_mentions(view[1]))
    others: dict[int, Line] = {}
    for _, lines in by_size[GROUPS_PER_PAGE:]:
        for topic, cell in lines:
            others.setdefault(id(topic), Line(topic, Cell())).cell.merge(cell)
    largest = {name for name, _ in by_size[:GROUPS_PER_PAGE]}
    return [overall, *(view for view in groups if view[0] in largest), (OTHER_GROUPS, list(others.values()))]


def write_table(path: Path, views: Sequence[View], classes: Sequence[str], group_by: str | None) -> None:
    """Write the CSV, with a row for each topic in each view."""
    shares = [f"{name}_{kind}" for kind in ("mentions", "share") for name in classes]
    names = list(free_names(["aspect", "mentions", "rows", *shares, "spellings"], filter(None, [group_by])).values())

    def rows() -> Iterator[dict[str, Any]]:
        for group, lines in views:
            for topic, cell in lines:
                total = cell.counts.total()
                counts = [cell.counts[name] for name in classes]
                spellings = "; ".join(spelling for spelling, _ in cell.spellings.most_common())
                values = [topic.name, total, len(cell.rows), *counts, *(round(n / total, 4) for n in counts), spellings]
                yield {group_by or "": group, **dict(zip(names, values, strict=True))}

    write_csv(path, dict.fromkeys([group_by, *names] if group_by else names), rows())


def describe_views(views: Sequence[View], classes: Sequence[str], sentences: int) -> dict[str, Any]:
    """Return the data that `page.js` draws. In a large report each bar keeps fewer sentences, but always one."""
    topics = list({id(line.topic): line.topic for _, lines in views for line in lines}.values())
    numbers = {id(topic): number for number, topic in enumerate(topics)}
    negative = find_negative(classes)

    def sample_limit(part: Sequence[View]) -> int:
        sizes = [len(sample) for _, lines in part for line in lines for sample in line.cell.samples.values()]
        limits = range(SENTENCES_PER_BAR, 1, -1)
        return next((n for n in limits if sum(min(n, size) for size in sizes) <= sentences), 1)

    def describe(line: Line, kept: int) -> dict[str, Any]:
        return {
            "topic": numbers[id(line.topic)],
            "counts": [line.cell.counts[name] for name in classes],
            "negativity": negativity(line.cell, negative),
            "sentences": [[sentence for _, sentence in line.cell.samples.get(name, [])[:kept]] for name in classes],
        }

    overall_limit = sample_limit(views[:1])
    group_limit = sample_limit(views[1:])
    return {
        "classes": classes,
        "negative": negative,
        "topics": [
            {"name": t.name, "spellings": [spelling for spelling, _ in t.spellings.most_common()]} for t in topics
        ],
        "views": [
            {"name": name, "lines": [describe(line, group_limit if number else overall_limit) for line in lines]}
            for number, (name, lines) in enumerate(views)
        ],
    }


def fit_page(views: Sequence[View], classes: Sequence[str]) -> dict[str, Any]:
    """Return the page's data, with notes on what it leaves to the table: small groups, and then rare aspects."""
    shown = keep_largest_groups(views)
    notes = []
    if len(views) - 1 > GROUPS_PER_PAGE:
        notes.append(
            f"The {GROUPS_PER_PAGE} largest of {len(views) - 1:,} groups are shown, and the rest as {OTHER_GROUPS}."
        )
    shown = [(name, sorted(lines, key=lambda line: -line.cell.counts.total())) for name, lines in shown]
    most = bars = max(len(lines) for _, lines in shown)
    sentences = SENTENCES_PER_PAGE
    while True:
        data = describe_views([(name, lines[:bars]) for name, lines in shown], classes, sentences)
        if len(as_json(data)) <= PAGE_BYTES or bars == 1:
            break
        sentences //= 2
        bars = bars if sentences >= SENTENCES_PER_PAGE // 4 else max(bars // 2, 1)
    if bars < most:
        notes.append(f"Each view has its {bars:,} most mentioned aspects.")
    note = " ".join([*notes, "The table beside the page has them all."]) if notes else ""
    return {**data, "note": note, "mentions": count_mentions(views[0][1]), "aspects": len(views[0][1])}


def as_json(data: dict[str, Any]) -> str:
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def write_page(path: Path, data: dict[str, Any]) -> None:
    """Write the web page. Users' words are in it only as JSON, and its policy lets only its own script run."""
    parts = {kind: files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")}
    digests = {
        f"{kind}_digest": base64.b64encode(hashlib.sha256(parts[kind].encode()).digest()).decode() for kind in parts
    }
    path.write_bytes(Template(parts["html"]).substitute(parts | digests, data=as_json(data)).encode())


def write_report(source: str, page: Path, group_by: str | None, sort: str) -> list[Path]:
    """Sum up a file of predictions, and return the paths of the page and the table."""
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--output_file {page} is no web page. End it in .html, and the table is written beside it.")
    table = page.with_suffix(".table.csv")
    for path in (page, table):
        check_output_file(path, [source])
    predictions = Predictions(source, group_by)
    if not (topics := tally(predictions)):
        raise InputError(f"{source}: no row has an aspect. Predict again with other terms or another model.")
    labels = (label for topic in topics for cell in topic.groups.values() for label in cell.counts)
    classes = list(dict.fromkeys([*predictions.classes, *sorted(set(labels))]))
    views = make_views(topics, bool(group_by), find_negative(classes) if sort == "negative" else None)
    facts = {"source": Path(source).name, "rows": len(predictions.rows), "groupBy": group_by}
    data = fit_page(views, classes)
    if data["note"]:
        logger.info("%s: %s", page, data["note"])
    with replacing(table) as table_draft, replacing(page) as page_draft:  # so that neither is new without the other
        with naming_failure(table):
            write_table(table_draft, views, classes, group_by)
        write_page(page_draft, {**facts, "sort": sort, **data})
    return [page, table]
