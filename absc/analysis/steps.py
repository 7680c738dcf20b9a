"""The three steps of an analysis: predict, assign themes, and report. A step whose result is at hand is skipped."""

import hashlib
import logging
import os
from collections.abc import Callable
from typing import Any

from absc import __version__
from absc.analysis.checking import scan_reviews
from absc.analysis.folder import AnalysisFolder, Origin
from absc.analysis.theme_columns import write_with_themes
from absc.data.readers import Input
from absc.prediction.bulk import describe_job, predict_chunks
from absc.prediction.chunks import ChunkStore
from absc.prediction.merging import rejects_file
from absc.prediction.scanning import InputScan
from absc.reporting.mentions import Predictions, read_predictions, read_theme
from absc.reporting.options import ReportOptions
from absc.reporting.writing import Report, write_report
from absc.themes.assigning import assign_themes
from absc.themes.embedding import SentenceEncoder
from absc.themes.themes_file import ThemeSet, format_themes, read_themes
from absc.utils.files import owning
from absc_preprocessing.errors_absc import InputError

logger = logging.getLogger(__name__)


def describe_predictions(job: Origin) -> Origin:
    """Return what decides the predictions. Another release may read or decode the same reviews differently."""
    return {"job": job, "version": __version__}


def describe_themes(themes: ThemeSet | None, encoder: str) -> Origin:
    """Return what decides the mentions' themes. A themes file counts by its themes, and not by its comments."""
    digest = None if themes is None else hashlib.sha256(format_themes(themes).encode()).hexdigest()
    return {"themes": digest, "encoder": encoder}


def predict(pipe: Any, scan: InputScan, folder: AnalysisFolder, job: Origin) -> None:
    """Write the folder's predictions, unless it has those of this job."""
    origin = describe_predictions(job)
    if origin.items() <= (folder.predictions.read_origin() or {}).items():
        logger.info("%s has the predictions of these reviews and this model already.", folder.predictions.path)
        ChunkStore(folder.predictions.path).discard(job)
        return
    rejects = rejects_file(folder.predictions)
    rejects.check()
    counts = predict_chunks(lambda: pipe, scan, folder.predictions.made_from(origin))
    if counts and counts["rejected"]:
        logger.warning("Rows that were rejected: %s. %s gives the causes.", f"{counts['rejected']:,}", rejects.path)


def add_themes(
    found: Predictions, themes: ThemeSet | None, encoder: SentenceEncoder, folder: AnalysisFolder, origin: Origin
) -> None:
    """Give each mention its theme, in `found` and in the folder's files."""
    has_columns = "themes" in (folder.predictions.read_origin() or {})
    assigned = assign_themes(found.mentions, found.classes, themes=themes, encoder=encoder)
    for number, cells in enumerate(zip(assigned.names, assigned.is_verdict, strict=True)):
        theme, is_verdict = read_theme(*cells)  # as `absc report` will read them from the file
        found.mentions[number] = found.mentions[number]._replace(theme=theme, is_verdict=is_verdict)
    found.has_themes = True
    if folder.writes_themes:
        folder.themes.made_from(origin).write(format_themes(assigned.themes))
    with folder.predictions.made_from(origin).writing() as draft:
        write_with_themes(found, draft, has_columns)


def run_analysis(
    load: Callable[[], Any], file: Input, folder: AnalysisFolder, options: ReportOptions, encoder_name: str
) -> Report:
    """Check everything that can be checked, and then run the steps.

    Args:
        load: Gives the pipeline.
    """
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise InputError("An analysis runs in one process. Start it without a launcher.")
    with owning(folder.path):
        folder.check(file.name if file.records is None else None)
        themes = None if folder.themes_file is None else read_themes(folder.themes_file)
        scan = scan_reviews(file, options)
        pipe = load()
        job = describe_job(pipe, scan)
        origin = {**describe_predictions(job), **describe_themes(themes, encoder_name)}
        encoder = None if folder.has_themes_from(origin) else SentenceEncoder(encoder_name, pipe.device)

        predict(pipe, scan, folder, job)
        del pipe  # its memory is needed for the themes
        found = read_predictions(folder.predictions.path, options.columns)
        if encoder is not None:
            add_themes(found, themes, encoder, folder, origin)
            del encoder
        return write_report(found, options, [folder.page, folder.table])
