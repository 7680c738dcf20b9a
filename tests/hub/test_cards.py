import html
import json
import re
import shlex

import pytest
from helpers import ROOT

import absc
from absc.hub.cards import make_card
from absc.utils.sources import source_name


def test_a_card_credits_its_data_and_keeps_users_words_as_text(trained, tmp_path):
    pipe = absc.load(trained("sir"))
    pipe.model.config.id2label = {0: "<img src=x>", 1: "a|b\n# c", 2: "[d](https://e.test) _f_"}
    record = {"dataset": "mams", "backbone": "FacebookAI/roberta-base"}
    card = make_card(tmp_path, pipe.model.config, pipe.processor, record)
    assert card.data.base_model == "FacebookAI/roberta-base"
    assert all(fact in card.text for fact in ("Jiang et al. 2019", "Apache-2.0", "No score on labelled data"))
    [line] = [line for line in card.text.splitlines() if line.startswith("| Labels")]
    cell = line.removeprefix("| Labels | ").removesuffix(" |")
    assert not set(cell) & set("<>|[]_:")
    assert html.unescape(cell) == "<img src=x>, a|b # c, [d](https://e.test) _f_"


def test_users_words_are_never_rendered_as_a_template(trained, tmp_path):
    pipe = absc.load(trained("sir"))
    words = "{{ 6 + 7 }} {% if %}"
    pipe.model.config.id2label = {0: words, 1: "b", 2: "c"}
    record = {"dataset": words, "accuracy": 0.5, "macro_f1": 0.5}
    card = make_card(tmp_path / words, pipe.model.config, pipe.processor, record)
    assert card.text.count(words) == 3  # in the snippet, the labels and the data
    assert (card.data.model_name, card.data.eval_results[0].dataset_name) == (words, words)


def test_a_card_lists_the_sets_of_a_mix_and_puts_each_score_in_its_column(trained, tmp_path):
    pipe = absc.load(trained("sir"))
    record = {"dataset": "mix", "mix": {"mams": 0.5, "laptop14": 0, "sample": 2, "mine.csv": 1.0, "corpus_open": 3}}
    record |= {"validation_topic_accuracy": 0.25, "accuracy": 0.8, "macro_f1": 0.7, "triplet_f1": 0.4}
    card = make_card(tmp_path, pipe.model.config, pipe.processor, record)
    lines = card.text.splitlines()
    assert "| sample | 2 | model-written and model-labelled for syntax-absc | MIT | yes |" in lines
    assert "| mine.csv | 1 | not recorded | not recorded | not recorded |" in lines
    assert any(line.startswith("| corpus_open, protondb | 3 | ProtonDB") and "| ODbL" in line for line in lines)
    assert "The validation split has at most 100 texts from each set" in card.text
    assert any(line.startswith("| mams | 0.5 | Jiang et al. 2019") and "Apache-2.0" in line for line in lines)
    assert "laptop14" not in card.text
    header = lines.index("| Split | Accuracy | Macro-F1 | Triplet F1 | Topic accuracy |")
    assert lines[header + 2 : header + 4] == ["| validation |  |  |  | 25.0 |", "| test | 80.0 | 70.0 | 40.0 |  |"]
    assert len(card.data.eval_results) == 4


@pytest.mark.parametrize(
    ("name", "settings", "says"),
    [
        ("baseline", {}, "encoder that uses no syntax. It is the sentence-pair baseline of Cho"),
        ("sir", {}, "[g], which attends only to words near the aspect in a spaCy dependency parse."),
        ("sir", {"distance": "surface"}, "near the aspect in the text. It follows Cho"),
        ("sir", {"g_token": "none"}, "encoder with a copy of the aspect after the text, which attends"),
        ("sir-onepass", {}, "near that aspect in a spaCy dependency parse."),
        ("sir-onepass", {"distance": "surface"}, "near that aspect in the text."),
        ("sir-onepass", {"g_token": "none"}, "reads the mean of each aspect's subwords, and uses no syntax."),
    ],
)
def test_a_card_describes_the_model_as_it_is_set(backbone, tmp_path, name, settings, says):
    model, processor = absc.from_backbone(backbone("roberta"), name, **settings)
    text = " ".join(make_card(tmp_path, model.config, processor, {}).text.split())
    assert says in text
    assert ("[g]" in text) == (name != "baseline" and "g_token" not in settings)
    assert ("follows a wrong tree" in text) == ("uses no syntax" not in text)


@pytest.mark.parametrize(
    ("backbone_says", "supplied", "language"),
    [(None, False, "en"), ("[en, fr]", False, "en"), ("no", False, "no"), ("es", True, "es"), (None, True, None)],
)
def test_a_card_infers_a_language_that_is_not_on_record(trained, tmp_path, backbone_says, supplied, language):
    pipe = absc.load(trained("sir"))
    pipe.processor.supplied_parses = supplied
    pipe.processor.languages = []  # as an older checkpoint has it
    if backbone_says:
        (tmp_path / "README.md").write_text(f"---\nlanguage: {backbone_says}\n---\n")
    card = make_card(tmp_path, pipe.model.config, pipe.processor, {"backbone": str(tmp_path)})
    assert card.data.language == language


def test_a_card_keeps_a_data_sets_hub_name_and_names_its_parsers_packages(trained, tmp_path):
    pipe = absc.load(trained("sir"))
    assert pipe.processor.parser.nlp.lang == "en"  # built before its config changes
    pipe.processor.parser.config += '\n# segmenter = "pkuseg"'
    record = {"dataset": source_name("owner/reviews:laptops"), "accuracy": 0.5, "macro_f1": 0.5}
    card = make_card(tmp_path, pipe.model.config, pipe.processor, record)
    result = card.data.eval_results[0]
    assert (card.data.datasets, result.dataset_type) == (["owner/reviews"], "owner/reviews")
    assert result.dataset_config == "laptops"
    assert re.search("^pip install .* spacy-pkuseg$", card.text, re.MULTILINE)


def test_a_card_carries_the_terms_of_its_base_models_data(trained, tmp_path):
    pipe = absc.load(trained("sir"))
    (tmp_path / "results.json").write_text(json.dumps({"dataset": "mix", "mix": {"aste_rest14": 2}}))
    card = make_card(tmp_path, pipe.model.config, pipe.processor, {"backbone": str(tmp_path), "dataset": "own.csv"})
    assert "non-commercial" in card.text.partition("The base model learned from")[2]


def test_a_card_carries_the_terms_of_its_base_models_teacher(trained, tmp_path):
    pipe = absc.load(trained("sir"))
    (tmp_path / "results.json").write_text(json.dumps({"teacher_data": {"dataset": "aste_rest14"}}))
    card = make_card(tmp_path, pipe.model.config, pipe.processor, {"backbone": str(tmp_path), "dataset": "own.csv"})
    assert "non-commercial" in card.text.partition("The base model's teacher learned from")[2]


def test_a_cards_install_command_has_the_packages_bounds(trained):
    [command] = re.findall(r"```bash\n(.*)\n```", (trained("sir") / "README.md").read_text())
    _, _, *requirements = shlex.split(command)
    assert {re.split("[<>]", requirement)[0] for requirement in requirements} >= {"transformers", "torch", "spacy"}
    assert set(requirements) <= set((ROOT / "setup.cfg").read_text().split())
