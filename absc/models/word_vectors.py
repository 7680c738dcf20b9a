"""`--vectors`: frozen word vectors, and the tokenizer that looks words up in them."""

import gzip
import io
import json
import logging
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import spacy
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from tqdm.auto import tqdm
from transformers import PreTrainedTokenizerFast

from absc.data.parsers import OFFICIAL_NAME, locate_pipeline
from absc_preprocessing.errors_absc import InputError, excerpt

logger = logging.getLogger(__name__)

# A word, and a function that reads its vector. Most words are skipped, and reading the numbers is the slow part.
Entry = tuple[str, Callable[[], np.ndarray]]

GLOVE = "glove.840B.300d"
GLOVE_REPOSITORY = "stanfordnlp/glove"
SPECIAL_TOKENS = {"pad_token": "[PAD]", "unk_token": "[UNK]"}  # upper case, so that no lowercased word is one
NORMALIZER = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])


def load_vectors(name: str, words: Iterable[str], extra: int) -> tuple[PreTrainedTokenizerFast, np.ndarray]:
    """Return a tokenizer and its vectors, for `words` and the `extra` most frequent others. All other words share
    the unknown token's zero vector."""
    wanted = {NORMALIZER.normalize_str(part) for word in words for part in word.split()}
    chosen = choose_vectors(open_vectors(name), wanted, extra)
    found = len(wanted & chosen.keys())
    if not found:
        raise InputError(f"{name} has a vector for none of the training words. Use vectors of the texts' language.")
    logger.info("%s: vectors for %d of %d training words, and %d others", name, found, len(wanted), len(chosen) - found)

    return word_tokenizer(chosen), np.pad(np.stack(list(chosen.values())), [(len(SPECIAL_TOKENS), 0), (0, 0)])


def word_tokenizer(words: Iterable[str]) -> PreTrainedTokenizerFast:
    vocabulary = {word: index for index, word in enumerate([*SPECIAL_TOKENS.values(), *words])}
    backend = Tokenizer(models.WordLevel(vocabulary, unk_token=SPECIAL_TOKENS["unk_token"]))
    backend.normalizer, backend.pre_tokenizer = NORMALIZER, pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(tokenizer_object=backend, **SPECIAL_TOKENS)


def choose_vectors(entries: Iterable[Entry], wanted: Collection[str], extra: int) -> dict[str, np.ndarray]:
    """Entries come most frequent first. A word takes the vector of its lowercase spelling, or else of its first."""
    chosen: dict[str, np.ndarray] = {}
    settled = set()
    for word, read in tqdm(entries, "Reading vectors", unit=" words"):
        key = NORMALIZER.normalize_str(word)
        if key in chosen:
            if word != key or key in settled:
                continue
        elif key not in wanted:
            if not extra or key.split() != [key]:  # no word that is looked up has a space in it
                continue
            extra -= 1
        chosen[key] = read()
        if word == key:
            settled.add(key)
    return chosen


def open_vectors(name: str) -> Iterator[Entry]:
    if Path(name).is_file():
        return read_text_vectors(Path(name))
    if name == GLOVE:
        try:
            return read_text_vectors(Path(hf_hub_download(GLOVE_REPOSITORY, f"{GLOVE}.zip")))
        except Exception as error:  # the Hub client's errors have no common base
            raise InputError(
                f"{GLOVE} could not be downloaded from {GLOVE_REPOSITORY} ({str(error).strip().splitlines()[0]}). "
                "Check the network, give the file itself, or use --vectors en_core_web_lg."
            ) from error
    if Path(name).is_dir() or spacy.util.is_package(name) or OFFICIAL_NAME.fullmatch(name):
        return read_spacy_vectors(name)
    raise InputError(
        f"--vectors {name}: there is no such file. Give a text file of vectors, {GLOVE}, or en_core_web_lg."
    )


def read_spacy_vectors(name: str) -> Iterator[Entry]:
    source = locate_pipeline(name)
    try:
        vocab = spacy.load(source).vocab
    except (OSError, ValueError, AttributeError) as error:
        raise InputError(f"spaCy cannot load {name}: {error} Name a pipeline such as en_core_web_lg.") from error
    if not vocab.vectors.key2row:
        raise InputError(f"The spaCy pipeline {name} has no table of word vectors. Use one such as en_core_web_lg.")
    for key, row in vocab.vectors.key2row.items():  # the keys are in order of frequency, and the rows are not
        yield vocab.strings[key], partial(np.array, vocab.vectors.data[row], np.float32)


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    with path.open("rb") as file:
        magic = file.peek(4)[:4]
        if magic == b"PK\x03\x04":
            with zipfile.ZipFile(file) as archive:
                names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
                if len(names) != 1:
                    raise InputError(f"{path} holds {len(names)} files, {excerpt(names)}. Unzip the one that you want.")
                yield archive.open(names[0])
        else:
            yield gzip.GzipFile(fileobj=file) if magic[:2] == b"\x1f\x8b" else file


def is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def read_text_vectors(path: Path) -> Iterator[Entry]:
    """GloVe's format, a word and its numbers on each line, or word2vec's, which adds a line with the two sizes."""

    def read(number: int, fields: list[str]) -> np.ndarray:
        try:
            vector = np.array(fields[1:], np.float32)
        except ValueError:
            raise malformed(number) from None
        if not np.isfinite(vector).all():
            raise malformed(number)
        return vector

    def malformed(number: int) -> InputError:
        return InputError(
            f"{path}, line {number}: this is not a word followed by {width or 'its'} finite numbers. "
            "Give a GloVe or word2vec text file, not a binary one."
        )

    width, count, promised = 0, 0, None
    try:
        with open_bytes(path) as file:
            encoding = json.detect_encoding(file.read(4))
            file.seek(0)
            # word2vec cuts long words in the middle of a character. They become words that no text has.
            for number, line in enumerate(io.TextIOWrapper(file, encoding, errors="replace"), 1):
                line = line.replace("\t", " ").strip(" \n")
                if not line:
                    continue
                if not width:
                    fields = line.split(" ")
                    if len(fields) == 2 and all(field.isdecimal() for field in fields):
                        promised, width = map(int, fields)
                        continue
                    width = next((n for n, field in enumerate(fields[:0:-1]) if not is_number(field)), len(fields) - 1)
                fields = line.rsplit(" ", width)  # from the right, because glove.840B has words with spaces
                if not width or len(fields) <= width or (" " in fields[0] and is_number(fields[0].rpartition(" ")[2])):
                    raise malformed(number)
                count += 1
                yield fields[0], partial(read, number, fields)
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is a damaged archive ({error}). Download it again.") from None
    if promised not in (None, count):
        raise InputError(f"{path} has {count} vectors, and its first line promises {promised}. Download it again.")
