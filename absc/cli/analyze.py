"""Go from a file of reviews to what to fix first: predict, find the themes, and write the report."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from functools import partial
from pathlib import Path

from absc.cli.flags import Once, add_checkpoint_flags, add_file_flags, add_overwrite_flag, read_options
from absc.cli.predict import load_pipeline
from absc.cli.report import add_report_flags, print_report
from absc.data.readers import Input
from absc.prediction.bulk import load_for_bulk
from absc.themes import ENCODER


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--input_file", action=Once, required=True, help="a file of reviews, or a data set's folder or Hub name")
    add(
        "--output_dir",
        action=Once,
        required=True,
        help="for report.html, report.table.csv, predictions.csv and themes.yaml",
    )
    add_report_flags(parser)
    add("--themes_file", action=Once, help="use these themes, such as an edited themes.yaml (default: find them)")
    add(
        "--encoder",
        default=ENCODER,
        help="the sentence encoder for themes: a Hub name or folder (default: %(default)s)",
    )
    add_overwrite_flag(parser)
    add_checkpoint_flags(parser)
    add_file_flags(parser, labelled=False, several_texts=True)


def run(options: Namespace) -> None:
    from absc.analysis.folder import AnalysisFolder
    from absc.analysis.steps import run_analysis
    from absc.reporting.options import ReportOptions, check_options

    folder = AnalysisFolder(Path(options.output_dir), options.themes_file, options.overwrite)
    report = run_analysis(
        partial(load_for_bulk, partial(load_pipeline, options)),
        Input(options.input_file, read_options(options), wants_labels=False),
        folder,
        check_options(**{option.name: getattr(options, option.name) for option in fields(ReportOptions)}),
        options.encoder,
    )
    print_report(report, [file.path for file in folder.outputs], options.json)
