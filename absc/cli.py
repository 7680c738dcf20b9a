"""The `absc` command. Results go to stdout, and progress and warnings to stderr.

Each command imports what it needs itself, so that `--help` and `convert` start without torch.
"""

import json
import logging
import os
import shlex
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from absc.flags import build_parser
from absc.paths import check_output_file
from absc.recipes import recipe_flags
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.readers import ReadOptions, read_file
from absc_preprocessing.readers.labels import Labeller


def main(argv: Sequence[str] | None = None) -> int:
    try:
        with messages_on_stderr():
            run(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        print(f"absc: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


@contextmanager
def messages_on_stderr() -> Iterator[None]:
    handler = logging.StreamHandler()
    loggers = [logging.getLogger(name) for name in ("absc", "absc_preprocessing")]
    for logger in loggers:
        logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.WARNING)
        logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"absc: warning: {message}", file=sys.stderr)
            yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)


def without_token(argv: Sequence[str]) -> Iterator[str]:
    """The flags for a run's record, which holds no secret."""
    remaining = iter(argv)
    for flag in remaining:
        name, has_value, _ = flag.partition("=")
        if name.replace("-", "_") != "__hub_token":
            yield flag
        elif not has_value:
            next(remaining, None)


def run(argv: list[str]) -> None:
    command = shlex.join(["absc", *without_token(argv)])
    recipe = argv.pop(1) if argv[:1] == ["train"] and argv[1:] and not argv[1].startswith("-") else None
    inherited = [] if recipe is None else recipe_flags(recipe, argv)
    options, others = build_parser().parse_known_args([*argv[:1], *inherited, *argv[1:]])
    if options.command == "train":
        # A run's variant is its recipe's name, and the overrides that came from the command line.
        own = options.config_overrides[sum(flag.startswith("--config_overrides") for flag in inherited) :]
        variant = ",".join(own if recipe is None else [Path(recipe).stem, *own]) or None
        from absc.training import train

        if record := train(options, others, command, variant):
            print(json.dumps(record, indent=2))
    elif options.command == "experiment":
        from absc.studies.running import experiment

        write_out(experiment(options, others))
    elif others:
        raise InputError(f"unrecognized arguments: {shlex.join(others)}. See `absc {options.command} --help`.")
    else:
        commands = (evaluate, predict, report, explain, export, push, convert)
        {command.__name__: command for command in commands}[options.command](options)


def evaluate(options: Namespace) -> None:
    from absc import evaluation

    scores = evaluation.evaluate(options)
    write_out(json.dumps(scores) + "\n" if options.json else evaluation.format_scores(scores))


def predict(options: Namespace) -> None:
    from absc import predicting

    if (output := predicting.predict(options)) is not None:
        write_out(output + "\n")


def report(options: Namespace) -> None:
    from absc.report import writing

    write_out("".join(f"{path}\n" for path in writing.report(options)))


def explain(options: Namespace) -> None:
    from absc import explaining
    from absc.loading import load_for_command
    from absc.pictures.files import check_picture_file
    from absc.predicting import format_results
    from absc_preprocessing.spans_absc import resolve_aspects
    from absc_preprocessing.text_absc import check_text

    check_picture_file(Path(options.output_file), "--output_file")
    resolve_aspects(check_text(options.text), [options.aspect])  # before the models load
    pipe = load_for_command(options.checkpoint, options.device)
    other = None if options.compare is None else load_for_command(options.compare, options.device)
    found = explaining.explain(pipe, options.text, options.aspect, other, options.layer)
    found.save(options.output_file)
    write_out(f"{format_results(found.predictions)}\n{options.output_file}\n")


def export(options: Namespace) -> None:
    from absc import exporting

    found = exporting.export(options.checkpoint, Path(options.output_dir), options.int8, options.test_file)
    print(f"Agreement with the source model on {found['num_examples']} examples:")
    print(f"labels changed                     {found['labels_changed']}")
    print(f"labels changed by batching         {found['labels_changed_by_batching']}")
    print(f"largest difference in probability  {found['largest_difference']:.2g}")


def push(options: Namespace) -> None:
    from absc import hub

    print(hub.push(Path(options.checkpoint), options.repo_id, options.private, options.revision))


def write_out(text: str) -> None:
    """As UTF-8, because the locale's encoding may not have every character of a user's text."""
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()


def convert(options: Namespace) -> None:
    reading = read_file(options.file, ReadOptions.from_flags(options), needs_aspects=False)
    rows = [e.to_row() for e in Labeller(options.labels, options.label_map, options.keep_conflict)(reading)]
    if not reading.examples:
        rows = [{"text": e.text} | ({} if e.parse is None else {"parse": e.parse}) for e in reading.texts]
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    if options.output_file is None:
        write_out(lines)
        return
    target = Path(options.output_file)
    check_output_file(target, [options.file])
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(lines.encode())
