"""What review sites and survey tools export: nested values, further header rows, placeholders and encodings."""

import json

import pandas as pd
import pytest
from helpers import CASES, assert_refused, rows, run_cli, write_jsonl

from absc.data.readers import Input, ReadOptions, read_rows
from absc.data.readers.frames import as_input
from absc.data.readers.placeholders import is_placeholder

NESTED = json.loads((CASES / "nested_attributes.json").read_text())["data"]
BODIES = ["The login is broken.", "The widget is great."]


def texts(result):
    return [row["text"] for row in rows(result)]


def case(name, *flags):
    return run_cli("convert", CASES / name, *flags)


def test_plain_reviews_give_a_line_for_each_text():
    assert rows(case("plain_reviews.csv")) == [{"text": t} for t in pd.read_csv(CASES / "plain_reviews.csv")["review"]]


@pytest.mark.parametrize("content", ["stars,review\n", "stars,review\n5,\n4,\n"])
def test_a_table_with_no_text_is_refused_for_that(convert, content):
    assert_refused(convert(content), "holds no text")


def test_several_text_columns_give_a_line_for_each_text_that_is_not_blank():
    assert texts(case("pros_cons.csv", "--text_column", "pros", "--text_column", "cons")) == [
        *("The colleagues are friendly.", "The pay is low.", "The canteen is great.", "The managers are rude."),
        "The hours are flexible.",
    ]
    assert_refused(case("pros_cons.csv", "--text_column", "pros", "--text_column", "con"), "no column 'con'", "'cons'")


@pytest.mark.parametrize(
    "command",
    [
        "evaluate model --text_column pros --text_column cons",
        "convert file --aspect_column pros --aspect_column cons",
        "predict model --input_file pros --input_file cons",
    ],
)
def test_a_flag_that_takes_one_input_loses_no_other(command):
    assert_refused(run_cli(*command.split()), "takes one", "'pros' and 'cons'")


def test_a_column_is_the_aspects_only_if_its_values_are_in_their_texts(convert):
    assert rows(case("term_column.csv")) == [{"text": t} for t in pd.read_csv(CASES / "term_column.csv")["Comments"]]
    forced = case("term_column.csv", "--aspect_column", "Term", "--skip_bad_rows")
    assert [row["aspect"] for row in rows(forced)] == ["fall", "spring"]
    assert [row["aspect"] for row in rows(convert("Term,Comments\nlab,Cold labs\ntutor,Kind tutor"))] == [
        "labs",
        "tutor",
    ]
    assert rows(convert("Target,Comments\nSales,Slow replies\nHR,Kind staff"))[0] == {"text": "Slow replies"}


def test_an_object_with_a_text_and_a_list_of_reviews_is_refused_with_both_readings():
    refused = case("envelope_with_text.json")
    assert_refused(refused, "'page 2 of 4'", "2 under 'items'", "--text_column text", "--text_column items.message")
    assert texts(case("envelope_with_text.json", "--text_column", "text")) == ["page 2 of 4"]
    items = case("envelope_with_text.json", "--text_column", "items.message")
    assert texts(items) == ["The hinge squeaks.", "Lovely finish."]


def test_a_review_with_replies_is_one_review(convert):
    review = {"text": "The hinge squeaks.", "replies": [{"text": "We are sorry."}]}
    assert texts(convert(json.dumps(review))) == ["The hinge squeaks."]


@pytest.mark.parametrize("path", ["attributes.body", "data.attributes.body", "Attributes.Body"])
def test_a_dotted_path_reaches_a_nested_text(path):
    assert texts(case("nested_attributes.json", "--text_column", path)) == BODIES


@pytest.mark.parametrize("flags", [[], ["--text_column", "attributes"], ["--text_column", "attributes.text"]])
def test_the_paths_are_listed_where_none_leads_to_a_text(flags):
    assert_refused(case("nested_attributes.json", *flags), "--text_column", "attributes.title")


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "csv", "xlsx"])
def test_a_dotted_path_works_in_every_format(tmp_path, suffix):
    frame, path = pd.DataFrame(NESTED), tmp_path / f"in.{suffix}"
    save = {
        "jsonl": lambda: write_jsonl(path, NESTED),
        "parquet": lambda: frame.to_parquet(path),
        "csv": lambda: frame.to_csv(path),
        "xlsx": lambda: frame.to_excel(path),
    }
    save[suffix]()
    assert texts(run_cli("convert", path, "--text_column", "attributes.body")) == BODIES


def test_every_column_flag_takes_a_dotted_path(convert):
    row = {"posts": [{"body": "Cold tea"}], "marks": {"thing": "tea", "mood": {"name": "negative"}}}
    flags = ["--text_column", "posts.0.body", "--aspect_column", "marks.thing", "--label_column", "marks.mood.name"]
    expected = {"text": "Cold tea", "aspect": "tea", "start": 5, "end": 8, "label": "negative"}
    assert rows(convert(json.dumps([row]), *flags)) == [expected]
    assert_refused(convert(json.dumps([row]), *flags[:-1], "marks.label"), "'marks.label'", "marks.mood.name")


def test_a_feeds_own_title_is_no_review(convert):
    entries = [{"title": {"label": "Ugh"}, "content": {"label": body}} for body in BODIES]
    feed = json.dumps({"feed": {"title": {"label": "Customer reviews"}, "entry": entries}})
    flags = ["--text_column", "title.label", "--text_column", "content.label"]
    assert texts(convert(feed, *flags)) == ["Ugh", BODIES[0], "Ugh", BODIES[1]]
    assert texts(convert(feed, *flags[:2])) == ["Ugh", "Ugh"]


def test_a_bare_rating_in_a_list_is_a_review_and_a_reply_is_none():
    comments = [{"user": {"text": "Slow", "stars": 1}}, {"developer": {"text": "Sorry"}}, {"user": {"stars": 5}}]
    file = Input("in", ReadOptions("comments.user.text"), json.dumps([{"comments": comments}]).encode())
    assert [row.cells.get("comments.user.text") for row in read_rows(file)] == ["Slow", None]


def test_a_caller_may_name_further_nested_columns():
    options, named = ReadOptions("attributes.body"), {"attributes.rating": "--rating_column"}
    file = Input(str(CASES / "nested_attributes.json"), options, named_columns=named)
    assert [row.cells["attributes.rating"] for row in read_rows(file)] == [1, 5]


def test_the_questions_of_qualtrics_are_no_review():
    source = pd.read_excel(CASES / "qualtrics_two_headers.xlsx")
    name, question, answers = source.columns[-1], source.iloc[0, -1], source.iloc[1:, -1].tolist()
    assert len(answers) == 2
    assert texts(case("qualtrics_two_headers.xlsx", "--text_column", name)) == answers
    assert texts(case("qualtrics_two_headers.xlsx", "--text_column", question)) == answers
    from_frame = read_rows(as_input(source, ReadOptions(name)))
    assert [row.cells[name] for row in from_frame if row.problem is None] == answers


@pytest.mark.parametrize(("column", "cell"), [("id", "1"), ("name", "Ann"), ("ResponseId", "R_abcDEF")])
def test_a_first_answer_that_is_a_question_is_kept(convert, column, cell):
    content = f"{column},Q1\n{cell},Why is the lift so slow?\n{cell},Kind staff."
    assert texts(convert(content, "--text_column", "Q1")) == ["Why is the lift so slow?", "Kind staff."]


@pytest.mark.parametrize(
    "content",
    [
        "name,Progress,Q1\nAnn,Good,Kind tutor\nBob,Slow,Cold room",
        "ResponseId,Q1\nabc,Kind tutor\nxyz,Cold room",
        "id,type,Q1\n,Response,Kind tutor\n2,Review,Cold room",
    ],
)
def test_a_first_answer_is_kept_beside_a_word_that_survey_tools_use(convert, content):
    assert texts(convert(content, "--text_column", "Q1")) == ["Kind tutor", "Cold room"]


def test_the_second_header_of_qualtrics_may_be_in_another_language(convert):
    content = "StartDate,ResponseId,Q1\nDate de début,ID de réponse,Votre avis\n2024-01-05,R_abcDEF,Kind staff."
    assert texts(convert(content, "--text_column", "Q1")) == ["Kind staff."]


def test_a_column_that_was_added_to_qualtrics_has_no_question(convert):
    content = "StartDate,Q1,Notes\nStart Date,Tell us more.,\n2024-01-05,Kind staff.,call back"
    assert texts(convert(content, "--text_column", "Q1")) == ["Kind staff."]


def test_a_row_of_totals_is_no_rating_without_a_text():
    file = Input("in.csv", data=b"shop,stars,review\nTotal,4,Cheap fuel\nLeeds,5,\nTotal,9,\n")
    assert [row.cells["stars"] for row in read_rows(file)] == ["4", "5"]


def test_a_row_with_a_nested_text_is_no_row_of_totals(convert):
    content = "shop\tpost\nTotal\t{'body': 'Cheap fuel'}\nEsso\t{'body': 'Dear fuel'}"
    assert texts(convert(content, "--text_column", "post.body")) == ["Cheap fuel", "Dear fuel"]


def test_a_broken_line_of_json_is_no_rating_without_a_text(convert):
    content = '{"line": "Red", "text": "Late bus"}\n{"line": "Blue", "text": "The seat\n{"line": "Red", "text": "Fine"}'
    assert_refused(convert(content), "line 2", "not JSON")


def test_a_box_that_only_the_second_header_row_names_can_be_chosen():
    result = case("surveymonkey_comment_box.csv", "--text_column", "If the delivery was poor please tell us why")
    assert texts(result) == ["The parcel was soaked.", "The driver was friendly."]
    assert_refused(case("surveymonkey_comment_box.csv"), "If the delivery was poor", "Anything else?")


def test_a_header_may_leave_its_first_column_unnamed():
    assert_refused(case("blank_first_header.csv"), "line 1", "'date', 'pros', 'cons'")
    assert texts(case("blank_first_header.csv", "--text_column", "cons")) == ["Low pay", "Long hours"]


@pytest.mark.parametrize(
    "text",
    [
        *("None", " n/a ", "N.A.", "No", "-", "...", "No Negative", "no comments!", "Nothing at all.", "[deleted]"),
        *("None that I can think of", "Can\u2019t think of anything", "No, nothing really", "nada"),
        *("(No response)", "[No answer]", "No cons to speak of.", "None that I am aware of", "No Positive"),
    ],
)
@pytest.mark.parametrize("column", ["review", "cons"])
def test_a_placeholder_is_no_answer(text, column):
    assert is_placeholder(text, column)


@pytest.mark.parametrize(
    "text", ["No parking", "Nothing works", "None of the lifts ran", "No wifi.", ":(", "👎", "ok", "No response at all"]
)
@pytest.mark.parametrize("column", ["review", "cons"])
def test_a_short_answer_is_no_placeholder(text, column):
    assert not is_placeholder(text, column)


@pytest.mark.parametrize(
    "text", ["No problems at all.", "No complaints", "Nothing to complain about", "No response", "Nothing special"]
)
def test_a_verdict_is_a_whole_review_but_no_answer_to_a_question(text):
    reviews, boxes = ["content", "Review Text", "attributes.body"], ["cons", "Comments", "What could we improve?"]
    assert [column for column in reviews + boxes if is_placeholder(text, column)] == boxes


LEGACY = {
    "cp1252": "Café très froid",
    "cp1250": "Świetny ekran, zła mysz",
    "gbk": "屏幕很好",
    "shift_jis": "画面が綺麗",
}


@pytest.mark.parametrize("encoding", LEGACY)
@pytest.mark.parametrize("form", ['text\nTea\n"{}"\n', '["Tea",\n\n"{}"]', "Tea\n\n{}"])
def test_a_legacy_encoding_is_refused_until_it_is_named(convert, encoding, form):
    content = form.format(LEGACY[encoding]).encode(encoding)
    assert_refused(convert(content, "--skip_bad_rows"), "line 3", "not UTF-8", "--encoding cp1252")
    assert texts(convert(content, "--encoding", encoding)) == ["Tea", LEGACY[encoding]]


def test_a_late_bad_byte_is_named_by_its_line(convert):
    assert_refused(convert(b"text\n" + b"Lovely tea\r\n" * 9000 + b"Caf\xe9\n"), "line 9002", "--encoding")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_wins_over_the_flag(convert, encoding):
    assert texts(convert("text\nCafé\n".encode(encoding), "--encoding", "cp1252")) == ["Café"]


def test_a_topic_column_of_the_users_does_not_change_what_predictions_teach(convert):
    header, row = (
        "text,input_row,status,aspect,start,end,label,implicit,opinion",
        "Cold tea,1,ok,tea,5,8,negative,false,Cold",
    )
    plain = rows(convert(f"{header}\n{row}", "--documents"))
    assert plain[0]["complete"] == ["aspects", "opinions"]
    assert rows(convert(f"{header},Topic\n{row},drinks", "--documents")) == plain
