"""Write a checkpoint as an ONNX model, which predict and evaluate take too."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from absc.cli.flags import add_file_flags, checked, read_options
from absc.data.readers import read_file
from absc.utils import values
from absc_preprocessing.errors_absc import InputError


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("checkpoint", help="a folder or a Hub name")
    parser.add_argument("--output_dir", required=True, help="a new or empty folder")
    parser.add_argument("--int8", action="store_true", help="quantise the linear layers: faster, and less exact")
    parser.add_argument(
        "--test_file", help="your reviews, to check the export on. They need no labels (default: 50 built-in reviews)"
    )
    parser.add_argument(
        "--max_changed_share",
        type=checked(values.share),
        help="of the results, above which an int8 export is refused (default: significantly over 0.05 of labels, or "
        "0.15 of found spans)",
    )
    add_file_flags(parser, labelled=False)


def run(options: Namespace) -> None:
    if options.max_changed_share is not None and not options.int8:
        raise InputError("--max_changed_share is the limit of an int8 export. Add --int8, or drop it.")
    reviews = None
    if options.test_file is not None:
        reviews = read_file(options.test_file, read_options(options), needs_aspects=False, wants_layers=False)

    from absc.export.exporting import export

    agreements = export(options.checkpoint, Path(options.output_dir), options.int8, reviews, options.max_changed_share)
    for task, found in agreements.items():
        print(f"Agreement with the source model on the {task.name} of {found.reviews:,} reviews:")
        changed = f"{found.results_changed:,} of {found.results:,} ({found.changed_share:.1%})"
        print(f"results changed                    {changed}")
        print(f"reviews with a changed result      {found.reviews_changed:,}")
        print(f"reviews changed by batching        {found.reviews_changed_by_batching:,}")
        print(f"largest difference in probability  {found.largest_difference:.2g}")
