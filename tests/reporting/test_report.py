"""`absc report` and `absc.report`: what they read, and their table."""

import pandas as pd
import pytest
from datasets import Dataset
from helpers import ROOT, TAGGED, assert_refused, run_cli, write_jsonl
from reviews import MARKUP, PREDICTIONS, SCORES, group_sizes, predicted, read_page, report

import absc
from absc.data.writers import WRITERS
from absc.reporting.mentions import Mention
from absc.reporting.phrases import complete_negations, phrase_key
from absc.reporting.sentences import cut_sentence
from absc.reporting.topics import gather
from absc_preprocessing.text_absc import Terms

BANKS = [
    *predicted(1, [("app", "negative", "crashes"), ("app", "negative", "slow")], bank="A", os="iOS", stars="1"),
    *predicted(2, [("app", "negative", "keeps crashing"), ("fees", "positive", "low")], bank="A", os="Web", stars="2"),
    *predicted(3, [], bank="A", os="iOS", stars="5"),
    *predicted(4, [("Crashed a lot", "negative", None)], bank="B", os="iOS", stars=None),
    *predicted(5, [("crashes", "negative", None), ("app", "positive", "neat")], bank="B", os="iOS", stars="3"),
]


@pytest.mark.parametrize("suffix", WRITERS)
def test_the_table_merges_spellings_and_ranks_by_mentions_from_every_format(tmp_path, suffix):
    WRITERS[suffix](tmp_path / "in", {name: {type(value)} for name, value in PREDICTIONS[0].items()}, PREDICTIONS)
    table = report(tmp_path / "in", tmp_path)
    assert [(row["aspect"], row["mentions"]) for row in table] == [
        ("screen", "25"),
        ("battery", "4"),
        ("wi-fi", "2"),
        (MARKUP, "1"),
        ("'=1+1", "1"),
    ]
    assert [table[1][f"{name}_share"] for name in ("negative", "neutral", "positive")] == ["0.75", "0.0", "0.25"]
    assert table[1]["spellings"] == "battery; Batteries"


def test_the_most_negative_come_first_on_request_and_one_mention_does_not_win(tmp_path):
    table = report(write_jsonl(tmp_path / "in", PREDICTIONS), tmp_path, "--sort", "negative")
    assert [row["aspect"] for row in table[:4]] == ["battery", MARKUP, "wi-fi", "screen"]


def test_groups_follow_the_whole_and_dates_count_as_months(tmp_path):
    days = ["2024-06-01", "2024-05-31T10:00:00", "2024-05-01", None]
    source = write_jsonl(tmp_path / "in", [{"Day": day, **row} for day, row in zip(days, PREDICTIONS, strict=False)])
    found = [(row["day"], row["mentions"]) for row in report(source, tmp_path, "--group_by", "day")]
    assert found == [("(all)", "4"), ("2024-05", "2"), ("2024-06", "1"), ("(blank)", "1")]


def test_it_reads_what_predict_wrote_beside_the_users_own_labels_and_topics(tagger, tmp_path):
    given = [{"title": "Great tea", "text": row["text"], "Label": "mine", "topic": "own"} for row in TAGGED]
    (tmp_path / "terms").write_text("food: pizza, tea")
    flags = ["--input_file", write_jsonl(tmp_path / "in", given), "--output_file", tmp_path / "out.csv"]
    run_cli("predict", tagger, *flags)
    assert len(report(tmp_path / "out.csv", tmp_path)) == 6
    run_cli("predict", tagger, *flags, "--terms_file", tmp_path / "terms")
    [food] = report(tmp_path / "out.csv", tmp_path)
    assert (food["aspect"], food["positive_mentions"], food["spellings"]) == ("food", "2", "pizza; tea")


@pytest.mark.parametrize("source", sorted(ROOT.glob("tests/fixtures/*/predictions/*")), ids=lambda path: path.name)
def test_stored_predictions_still_open(source, tmp_path):
    table = report(source, tmp_path, "--group_by", "shop")
    assert [(row["shop"], row["aspect"], row["negative_mentions"], row["positive_mentions"]) for row in table] == [
        ("(all)", "pizza", "0", "1"),
        ("(all)", "tea", "0", "1"),
        ("(all)", "wait", "1", "0"),
        ("'=north", "pizza", "0", "1"),
        ("'=north", "wait", "1", "0"),
        ("south", "tea", "0", "1"),
    ]


def test_mistakes_are_named(tmp_path):
    def refused(content, *flags, output="report.html"):
        return run_cli(
            "report", write_jsonl(tmp_path / "a.table.csv", content), "--output_file", tmp_path / output, *flags
        )

    assert_refused(refused(TAGGED), "holds no predictions", "absc predict")
    assert_refused(refused(PREDICTIONS, "--group_by", "shop"), "no column 'shop'", "--group_by", "'product'")
    assert_refused(refused([{**PREDICTIONS[0], "Said": "Other words"}]), "line 1", "'battery'")
    assert_refused(refused([{**PREDICTIONS[0], "aspect": None}]), "no row has an aspect")
    assert_refused(refused(PREDICTIONS, output="a.html"), "is the input file")
    assert_refused(refused(PREDICTIONS, output="a.csv"), "no web page")


def test_a_long_sentence_is_cut_at_words():
    before, aspect, after = cut_sentence("word " * 100 + "tea" + " word" * 100, 500, 503)
    assert (before[:6], aspect, after[-6:]) == ("…word ", "tea", " word…")
    assert cut_sentence("Bad. tea is e.g. cold! Yes.", 5, 8) == ("", "tea", " is e.g. cold!")
    assert cut_sentence("ok. Mr. Li's tea was cold. we left", 13, 16) == ("Mr. Li's ", "tea", " was cold.")


def test_words_that_only_look_like_plurals_stay_apart():
    words = ["GP", "GPS", "new", "news", "fish", "fishes", "tea", "TEAS", "teas", "teas", "wait staff", "waitstaffs"]
    topics = gather([Mention(0, "neutral", word, 0, len(word)) for word in words])
    assert sorted(topic.name for topic in topics) == ["GP", "GPS", "fish", "new", "news", "teas", "wait staff"]


def test_a_spreadsheets_changes_and_a_typed_label_leave_the_report_as_it_is(tmp_path):
    rows = [
        *PREDICTIONS[:4],
        PREDICTIONS[0] | {"Said": "Open 24/7, and 7 days.", "input_row": 5, "aspect": "24/7", "start": 5, "end": 9},
        PREDICTIONS[0] | {"Said": "7 for the 007 film.", "input_row": 6, "aspect": "007", "start": 10, "end": 13},
    ]
    changes = {"24/7": "24-Jul", "007": "7", "positive": "Positive", "negative": "NEG "}
    saved = [{"label": None} | {name: changes.get(cell, cell) for name, cell in row.items()} for row in rows]
    tables = []
    for content in (rows, saved):
        WRITERS[".csv"](tmp_path / "in.csv", dict.fromkeys(content[0]), content)
        tables.append(report(tmp_path / "in.csv", tmp_path))
    assert tables[0] == tables[1]
    assert {row["aspect"] for row in tables[0]} == {"battery", "24/7", "007"}


def test_the_page_has_the_largest_groups(tmp_path):
    rows = [PREDICTIONS[0] | {"product": f"shop {n}", "input_row": n} for n in (*range(300), 299)]
    rows += [PREDICTIONS[0] | {"Said": f"w{n:06}", "aspect": f"w{n:06}", "start": 0, "end": 7} for n in range(200)]
    source = write_jsonl(tmp_path / "in.jsonl", rows)
    assert len({row["product"] for row in report(source, tmp_path, "--group_by", "product")}) == 302
    page = read_page(tmp_path)
    sizes = group_sizes(page)
    assert (len(sizes), sizes.total(), sizes["Phone 10"], sizes["(other)"]) == (101, 500, 200, 201)
    assert "100 largest of 301 groups" in page["notes"][0]


def test_stored_predictions_with_opinions_and_topics_still_open(tmp_path):
    folder = ROOT / "tests" / "fixtures" / "format-1" / "predictions-heads"
    opinions, topics = (report(folder / name, tmp_path) for name in ("opinions.csv", "topics.csv"))
    assert [(row["aspect"], row["negative_mentions"]) for row in opinions] == [
        ("camera", "0"),
        ("cost me a fortune .", "1"),
        ("crashes", "1"),
    ]
    assert [(row["aspect"], row["positive_mentions"]) for row in topics] == [("price", "2")]


def pick(table, *columns):
    return [tuple(row[name] for name in columns) for row in table]


def test_shares_count_each_review_once_among_all_reviews(tmp_path):
    table = report(write_jsonl(tmp_path / "in", BANKS), tmp_path, "--rating_column", "Stars")
    released = ["aspect", "mentions", "rows", "negative_mentions", "neutral_mentions", "positive_mentions"]
    assert list(table[0])[:10] == [*released, "negative_share", "neutral_share", "positive_share", "spellings"]
    assert pick(table, "aspect", "reviews", "complaint_share", "praise_share", "complaint_stars") == [
        ("app", "5", "0.4", "0.2", "1.5"),
        ("crashed a lot", "5", "0.4", "0.0", "3.0"),
        ("fees", "5", "0.0", "0.2", ""),
    ]
    assert pick(table[:1], "complaint_low", "complaint_high", "complaint_phrases") == [
        ("0.1176", "0.7693", "crashes; slow")
    ]
    assert read_page(tmp_path)["notes"] == ["Reviews left out of the stars, as they have no rating: 1."]


def test_each_group_by_adds_its_groups(tmp_path):
    table = report(write_jsonl(tmp_path / "in", BANKS), tmp_path, "--group_by", "bank", "--group_by", "os")
    assert pick([row for row in table if row["aspect"] == "app"], "bank", "os", "complaint_reviews", "reviews") == [
        ("(all)", "(all)", "2", "5"),
        ("A", "(all)", "2", "3"),
        ("B", "(all)", "0", "2"),
        ("(all)", "iOS", "1", "4"),
        ("(all)", "Web", "1", "1"),
    ]


def test_a_terms_file_regroups_by_aspect_and_then_by_opinion(tmp_path):
    (tmp_path / "terms").write_text("stability: crash\nmoney: fee, low\nspeed: slow, fees page")
    table = report(write_jsonl(tmp_path / "in", BANKS), tmp_path, "--terms_file", tmp_path / "terms")
    assert pick(table, "aspect", "mentions") == [("stability", "4"), ("app", "1"), ("money", "1"), ("speed", "1")]


def test_joined_files_keep_their_reviews_apart():
    again = [row | {"text": f"{row['text']} Again."} for row in BANKS]
    assert absc.report(pd.DataFrame(BANKS + again)).table.loc[0, ["reviews", "complaint_reviews"]].tolist() == [10, 4]


@pytest.mark.parametrize("kind", [pd.DataFrame, Dataset.from_list])
def test_python_takes_a_table_and_leaves_out_its_bad_rows(tmp_path, kind):
    bad = [predicted(6, [], bank="B", os="", stars="1")[0] | {"status": s} for s in ("blank text", "rejected: why")]
    made = absc.report(kind(BANKS + bad), tmp_path / "python.html", group_by="bank")
    report(write_jsonl(tmp_path / "in", BANKS), tmp_path, "--group_by", "bank")
    assert (tmp_path / "python.table.csv").read_bytes() == (tmp_path / "report.table.csv").read_bytes()
    assert made.table["complaint_share"].tolist()[:3] == [0.4, 0.4, 0]
    assert made.findings[0] == "Fix first: app (“crashes”), in 40% of the reviews (only 2 of 5)."
    assert "80% of the reviews have a complaint." in made.findings
    assert "or were rejected: 2." in (tmp_path / "python.html").read_text()


def test_mistakes_in_the_columns_are_named(tmp_path):
    def refused(*flags):
        return run_cli("report", write_jsonl(tmp_path / "in", BANKS), "--output_file", tmp_path / "a.html", *flags)

    assert_refused(refused("--date_column", "day"), "no column 'day'", "--date_column", "'bank'")
    assert_refused(refused("--date_column", "bank"), "line 1", "'A' is no date")
    assert_refused(refused("--rating_column", "os"), "line 1", "'iOS' is no number")
    assert_refused(refused("--period", "week"), "Add --date_column")
    assert_refused(refused("--date_column", "os", "--group_by", "OS"), "both --date_column and --group_by")
    with pytest.raises(ValueError, match="Give a pandas DataFrame"):
        absc.report(BANKS)


def test_spellings_of_one_aspect_or_opinion_merge():
    words = [
        "developer options",
        "developers option",
        "Developer's options",
        "developer mode",
        "status bar",
        "bus stop",
    ]
    topics = gather([Mention(0, "neutral", word, 0, len(word)) for word in words])
    assert [topic.name for topic in topics] == ["developer options", "bus stop", "developer mode", "status bar"]
    alike = [
        ["crashes", "Keeps crashing", "crashed a lot", "crashes all the time"],
        ["doesn\u2019t work", "does not work", "not working", "won't work", "dont work"],
        ["works"],
        ["can't use", "cannot use"],
        ["not useful"],
    ]
    keys = [set(map(phrase_key, phrases)) for phrases in alike]
    assert [len(same) for same in keys] == [1] * len(set().union(*keys))


def test_a_bare_negation_gets_the_word_that_it_negates():
    text = "It doesn't even sync, and the app is not a help. Why not?"
    implicit = complete_negations(Mention(0, "negative", text, 7, 10, implicit=True, opinions=("n't",)))
    assert (implicit.words, *implicit.opinions) == ("doesn't even sync",) * 2
    about_app = complete_negations(Mention(0, "negative", text, 30, 33, opinions=("not", "help", "never")))
    assert (about_app.words, about_app.opinions) == ("app", ("not a help", "help"))


def test_joined_tables_with_the_same_texts_keep_their_groups():
    table = absc.report(pd.DataFrame(BANKS + [row | {"bank": "C"} for row in BANKS]), group_by="bank").table
    assert dict(zip(table["bank"], table["reviews"], strict=True)) == {"(all)": 10, "A": 3, "B": 2, "C": 5}


def test_a_column_of_the_predictions_still_groups_their_mentions(tmp_path):
    table = report(write_jsonl(tmp_path / "in", BANKS), tmp_path, "--group_by", "label")
    assert pick([row for row in table if row["label"] == "positive"], "aspect", "mentions") == [
        ("app", "1"),
        ("fees", "1"),
    ]
    assert "counts once for each of its values" in read_page(tmp_path)["notes"][0]


def test_labels_that_count_as_neither_are_named_and_a_struck_row_is_no_mention(tmp_path):
    rows = [BANKS[0] | {"label": "negitive"}, BANKS[1] | {"label": "not an aspect"}, *BANKS[2:]]
    assert report(write_jsonl(tmp_path / "in", rows), tmp_path)[0]["mentions"] == "3"
    assert read_page(tmp_path)["notes"][0].endswith("These labels count as neither: ['negitive'].")


def test_praise_alone_is_no_complaint_without_the_score_columns_and_in_any_order():
    frame = pd.DataFrame(BANKS).query("label == 'positive'").drop(columns=list(SCORES)).sort_index(axis=1)
    assert absc.report(frame).findings[0] == "No complaint was found."


def test_a_term_finds_its_inflections_inside_an_opinion():
    said = Mention(0, "negative", "app", 0, 3, opinions=("randomly crashing on me",))
    assert [topic.name for topic in gather([said], Terms([("crash", "stability")]))] == ["stability"]


def test_a_row_of_totals_and_a_header_in_capitals_change_no_figure():
    frame = pd.DataFrame(BANKS)
    saved = pd.DataFrame([*BANKS, {"bank": "Total", "score": 6.3}]).rename(columns=str.upper)
    assert absc.report(saved).table.to_csv(header=False) == absc.report(frame).table.to_csv(header=False)
