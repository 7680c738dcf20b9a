"""The packages that some spaCy pipelines need beside spaCy."""

from importlib.util import find_spec

from .errors_absc import ModelError

# What a pipeline's config holds -> the packages that it then needs, each with its module.
PLUGINS = {
    'segmenter = "pkuseg"': {"spacy-pkuseg": "spacy_pkuseg"},
    'segmenter = "jieba"': {"jieba": "jieba"},
    "spacy.ja.JapaneseTokenizer": {"sudachipy": "sudachipy", "sudachidict-core": "sudachidict_core"},
    "spacy.ko.KoreanTokenizer": {"natto-py": "natto"},
    "spacy.th.ThaiTokenizer": {"pythainlp": "pythainlp"},
    "use_pyvi = true": {"pyvi": "pyvi"},
    '"spacy-curated-transformers.': {"spacy-curated-transformers": "spacy_curated_transformers"},
    '"spacy-transformers.': {"spacy-transformers": "spacy_transformers"},
}


def list_plugins(config: str) -> dict[str, str]:
    """Package -> module, for the text of a pipeline's config."""
    return {name: module for sign, needed in PLUGINS.items() if sign in config for name, module in needed.items()}


def check_plugins(config: str, pipeline: str) -> None:
    if missing := [name for name, module in list_plugins(config).items() if find_spec(module) is None]:
        raise ModelError(f"{pipeline} needs {' and '.join(missing)}. Run: pip install {' '.join(missing)}")
