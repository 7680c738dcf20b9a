"""Finds a spaCy pipeline by name or folder, and installs a missing one into the user's cache."""

import io
import logging
import re
import shutil
import subprocess
import tempfile
import zipfile
from functools import cache
from pathlib import Path

import spacy

from absc.utils.downloads import cache_folder, download
from absc.utils.files import locked
from absc_preprocessing.document_absc import Document
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.parsing_absc import Parser, Splitter, check_plugins

logger = logging.getLogger(__name__)

DEFAULT_PARSER = "en_core_web_sm"
DEFAULT_LANGUAGE = "en"
BLANK = "blank:"  # before a language, as spaCy names a pipeline that has only its rules
RELEASES = "https://github.com/explosion/spacy-models/releases/download"
CONDA_CLIENTS = ("micromamba", "mamba", "conda")
OFFICIAL_NAME = re.compile(r"[a-z]{2,3}_[a-z]+_[a-z]+_(sm|md|lg|trf)")
UNUSED_COMPONENTS = ["ner", "lemmatizer", "senter", "textcat", "textcat_multilabel", "entity_ruler", "entity_linker"]


def load_parser(name: str) -> Parser:
    """Load a parser for `AbscProcessor`. An official spaCy pipeline that is missing is installed first.

    Args:
        name: A spaCy pipeline's name or folder. A name such as `"blank:de"` only splits words and sentences, which is
            enough for a model that uses no tree.

    Examples:
        >>> processor = absc.AbscProcessor(tokenizer, absc.load_parser("en_core_web_sm"))
    """
    if name.startswith(BLANK):
        splitter = Splitter(name.removeprefix(BLANK))
        splitter(["a"])  # which refuses an unknown language
        return splitter
    source = locate_pipeline(name)
    folder = Path(source) if Path(source).is_dir() else spacy.util.get_package_path(str(source))
    for config in (*folder.glob("config.cfg"), *folder.glob(f"{folder.name}-*/config.cfg")):
        check_plugins(config.read_text(encoding="utf-8"), f"The spaCy pipeline {name}")
    try:
        nlp = spacy.load(source, exclude=UNUSED_COMPONENTS)
    except (OSError, ValueError, AttributeError, ImportError) as error:
        raise InputError(f"spaCy cannot load {name}: {error} Name a pipeline such as en_core_web_sm.") from error
    return Parser.from_spacy(nlp)


@cache
def default_parser() -> Parser:
    """Load the parser that gives noun phrases and drawn trees to an English model with no parser of its own."""
    return load_parser(DEFAULT_PARSER)


def with_tree(document: Document, parser: Parser) -> Document:
    """Give an English text that `parser` has only split the default parser's tree and noun phrases."""
    if parser.language != DEFAULT_LANGUAGE:
        return document
    [parse] = default_parser()([document.text])
    return document._replace(parse=parse) if parse.starts == document.parse.starts else document


def locate_pipeline(name: str) -> str | Path:
    """Return the name or path to pass to `spacy.load`, after installing a missing official pipeline."""
    if Path(name).is_dir() or spacy.util.is_package(name):
        return name
    if not OFFICIAL_NAME.fullmatch(name):
        raise InputError(
            f"{name} is not a folder, an installed spaCy pipeline, or the name of an official one. "
            "Name a pipeline such as en_core_web_sm."
        )
    version = f"{spacy.util.get_minor_version(spacy.about.__version__)}.0"
    target = cache_folder("parsers") / f"{name}-{version}"
    with locked(Path(f"{target}.lock"), wait=True):
        if not target.is_dir():
            logger.info("Installing the spaCy pipeline %s into %s", name, target)
            install(name, version, target)
    return target


def install(name: str, version: str, target: Path) -> None:
    failures = []
    for source, fetch in (("spaCy's release", fetch_release), ("conda-forge", fetch_conda)):
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            folder = Path(scratch) / "download"
            try:
                fetch(name, version, folder)
                config = next(folder.rglob(f"{name}-*/config.cfg"), None)
                if config is None:
                    raise OSError("the package holds no pipeline")
                config.parent.rename(target)
                return
            except (OSError, zipfile.BadZipFile) as error:
                failures.append(f"{source}: {error}")
    raise InputError(
        f"The spaCy pipeline {name} could not be installed ({'; '.join(failures)}). Check the name and the network, "
        f"run `python -m spacy download {name}`, or give the folder of a pipeline."
    )


def fetch_release(name: str, version: str, folder: Path) -> None:
    wheel = download(f"{RELEASES}/{name}-{version}/{name}-{version}-py3-none-any.whl")
    zipfile.ZipFile(io.BytesIO(wheel)).extractall(folder)


def fetch_conda(name: str, version: str, folder: Path) -> None:
    client = next(filter(None, map(shutil.which, CONDA_CLIENTS)), None)
    if client is None:
        raise OSError(f"none of {', '.join(CONDA_CLIENTS)} is on PATH")
    options = ["--yes", "--quiet", "--no-deps", "--override-channels", "--channel", "conda-forge"]
    command = [client, "create", *options, "--prefix", str(folder), f"spacy-model-{name}={version}"]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
    if done.returncode:
        raise OSError(" ".join((done.stderr or done.stdout).split())[-300:])
