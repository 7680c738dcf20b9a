import gzip
import io
import zipfile

import numpy as np
import pytest
import spacy

from absc.models import word_vectors
from absc.models.word_vectors import load_vectors
from absc_preprocessing.errors_absc import InputError

GLOVE = "The 1 1\nthe 2 2\n. . . 3 3\n10 4 4\nat name@domain.com 5 5\nCafé 6 6\nCAFÉ 7 7\nrare 8 8\nhinge -9e-1 9\n"
WORDS = ["THE", "10", "café", "rare", "Hinge", "absent"]
EXPECTED = [[2, 2], [4, 4], [6, 6], [0, 0], [-0.9, 9], [0, 0]]


def zipped(*contents):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, content in enumerate(contents):
            archive.writestr(f"{number}.txt", content)
    return buffer.getvalue()


def look_up(source):
    """With one training word, and the three most frequent others."""
    tokenizer, table = load_vectors(str(source), ["Hinge"], extra=3)
    return table[[ids for [ids] in tokenizer(WORDS)["input_ids"]]]


@pytest.mark.parametrize(
    "content",
    [
        GLOVE.encode(),
        f"9 2\n{GLOVE}".replace("\n", " \r\n").encode("utf-8-sig"),
        GLOVE.encode("utf-16"),
        zipped(GLOVE),
        gzip.compress(GLOVE.encode()),
    ],
    ids=["glove", "word2vec", "utf-16", "zip", "gzip"],
)
def test_the_table_holds_the_training_words_and_the_most_frequent_others(tmp_path, content):
    (tmp_path / "vectors").write_bytes(content)
    np.testing.assert_allclose(look_up(tmp_path / "vectors"), EXPECTED)


def test_glove_by_name_comes_from_stanfords_repository(tmp_path, monkeypatch):
    (tmp_path / "vectors").write_bytes(zipped(GLOVE))
    files = {("stanfordnlp/glove", "glove.840B.300d.zip"): tmp_path / "vectors"}
    monkeypatch.setattr(word_vectors, "hf_hub_download", lambda *key: files[key])
    np.testing.assert_allclose(look_up("glove.840B.300d"), EXPECTED)
    files.clear()
    with pytest.raises(InputError, match=r"could not be downloaded.*en_core_web_lg"):
        look_up("glove.840B.300d")


@pytest.mark.slow
def test_vectors_from_a_spacy_pipeline(tmp_path):
    nlp = spacy.blank("en")
    for line in GLOVE.splitlines():
        word, *numbers = line.rsplit(" ", 2)
        nlp.vocab.set_vector(word, np.array(numbers, np.float32))
    nlp.to_disk(tmp_path)
    np.testing.assert_allclose(look_up(tmp_path), EXPECTED)
    with pytest.raises(InputError, match="no table of word vectors"):
        look_up("en_core_web_sm")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"the 1 2\nhinge 1\n", "line 2.*2 finite numbers"),
        (b"the 1 2\nhinge 1 2 3\n", "line 2"),
        (b"the 1 2\nhinge 1 x\n", "line 2"),
        (b"the 1 2\nhinge 1 nan\n", "line 2"),
        (b"1 2\nhinge \x00\x00\x80\xbf\x00\x00\x80?\n", "not a binary one"),
        (b"3 2\nhinge 1 2\n", "promises 3"),
        (b"the 1 2\n", "none of the training words"),
        (b"", "none of the training words"),
        (zipped(GLOVE, GLOVE), "holds 2 files"),
        (zipped(GLOVE)[:-30], "damaged"),
        (gzip.compress(GLOVE.encode())[:-10], "damaged"),
    ],
    ids=range(11),
)
def test_a_bad_file_of_vectors_is_refused(tmp_path, content, message):
    (tmp_path / "vectors").write_bytes(content)
    with pytest.raises(InputError, match=message):
        look_up(tmp_path / "vectors")
