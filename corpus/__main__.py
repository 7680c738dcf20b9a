"""Prints a labelling sheet, or checks and stores its answers: python -m corpus --help"""

import sys
from argparse import ArgumentParser
from pathlib import Path

from absc.data.corpus.labels import LabelledText, write_labels
from absc.data.corpus.sources import SOURCES, read_texts
from absc_preprocessing.errors_absc import InputError
from corpus.sheets import format_sheet, read_answers


def read_rows(path: Path) -> list[LabelledText]:
    """Read the texts to label from a file with a source and a row on each line."""
    texts = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        source, _, row = line.strip().partition(" ")
        if source not in SOURCES or row not in read_texts(source):
            raise InputError(f"{path}, line {number}: there is no such text. Name one as in `jupyter 12/4`.")
        texts.append(LabelledText(source, row, read_texts(source)[row]))
    return texts


def main() -> None:
    parser = ArgumentParser("python -m corpus", description="Print a labelling sheet, or check and store its answers.")
    parser.add_argument("rows", type=Path, help="a file with a source and a row on each line")
    parser.add_argument("answers", type=Path, nargs="?", help="the answers, whose labels go to a .jsonl beside them")
    options = parser.parse_args()
    try:
        texts = read_rows(options.rows)
        if options.answers is None:
            sys.stdout.write(format_sheet(texts))
        else:
            labelled = read_answers(texts, options.answers.read_text(encoding="utf-8-sig"))
            write_labels(Path(f"{options.answers}.jsonl"), labelled)
    except (InputError, OSError, UnicodeError) as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
