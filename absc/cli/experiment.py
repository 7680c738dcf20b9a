"""Train a study's variants on its data sets with its seeds, and compare them."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from absc.cli.flags import add_overwrite_flag
from absc.cli.output import write_out
from absc.studies.definition import SHIPPED, narrow, read_study


def add_flags(parser: ArgumentParser) -> None:
    parser.epilog = "Any other flag goes to `absc train` in every run, and wins over the study's."
    parser.add_argument("study", help=f"a YAML file, or one of {', '.join(SHIPPED)}")
    parser.add_argument("--output_dir", default="outputs/studies", help="default: %(default)s")
    parser.add_argument("--results_dir", help="for the runs' records (default: results, in --output_dir)")
    parser.add_argument("--seeds", nargs="+", help="in place of the study's")
    parser.add_argument("--datasets", nargs="+", help="only these of the study's")
    parser.add_argument("--variants", nargs="+", help="only these of the study's")
    parser.add_argument("--keep_models", action="store_true", help="default: each is deleted once it is scored")
    add_overwrite_flag(parser)
    idle = parser.add_mutually_exclusive_group()
    idle.add_argument("--table_only", action="store_true", help="train nothing")
    idle.add_argument("--dry_run", action="store_true", help="list the runs to train, and estimate their time")


def run(options: Namespace, train_flags: Sequence[str]) -> None:
    from absc.studies.costs import estimate_study
    from absc.studies.running import run_study

    study = narrow(read_study(options.study), options.seeds, options.datasets, options.variants)
    output = Path(options.output_dir)
    results = Path(options.results_dir or output / "results")
    if options.dry_run:
        write_out(estimate_study(study, train_flags, output, results))
    else:
        switches = options.keep_models, options.table_only, options.overwrite
        write_out(run_study(study, train_flags, output, results, *switches))
