"""`absc topics`."""

import csv

from helpers import ROOT, assert_refused, run_cli, write_jsonl

from absc.prediction.topics_file import gather_topics

SAID = (
    [("price", "is too high", "negative")] * 3
    + [("price", "is fair", "positive")]
    + [("cost", "is high", "negative")] * 2
)
SAID += [("app", "crashes", "negative")] * 3 + [("app", "keeps crashing", "negative")] * 2
SAID += [("app", "is the worst", "negative")] * 7 + [("<b>- a: [b], #c", "is odd", "negative")] * 2


def write_predictions(path, said):
    rows = [
        {"text": f"{aspect} {opinion}.", "input_row": number, "aspect": aspect, "start": 0, "end": len(aspect)}
        | {"label": label, "implicit": False, "opinion": opinion}
        for number, (aspect, opinion, label) in enumerate(said, 1)
    ]
    return write_jsonl(path, rows)


def test_the_draft_has_what_is_said_and_not_the_product_and_the_report_takes_it(tmp_path):
    source, draft = write_predictions(tmp_path / "in", SAID), tmp_path / "topics.txt"
    result = run_cli("topics", source, "--output_file", draft, "--topics", 2)
    assert result.out.startswith("2 topics, which hold 55% of the mentions.")
    assert [line for line in draft.read_text().splitlines() if line and line[0] != "#"] == [
        "price: cost",
        "crashes: crashing",
    ]
    assert run_cli("report", source, "--output_file", tmp_path / "r.html", "--terms_file", draft).code == 0
    with (tmp_path / "r.table.csv").open(encoding="utf-8-sig", newline="") as file:
        counts = {row["aspect"]: row["mentions"] for row in csv.DictReader(file)}
    assert (counts["price"], counts["crashes"], counts["app"]) == ("6", "5", "7")
    assert gather_topics([], str(draft)) == ["price", "crashes"]
    draft.write_text(draft.read_text() + "# edited\n")
    assert_refused(run_cli("topics", source, "--output_file", draft), "has changed", "--overwrite")


def test_mistakes_are_named(tmp_path):
    asked = ROOT / "tests" / "fixtures" / "format-1" / "predictions-heads" / "topics.csv"
    assert_refused(run_cli("topics", asked, "--output_file", tmp_path / "a.txt"), "without --topic")
    assert_refused(run_cli("topics", asked, "--output_file", tmp_path / "a.csv"), "End it in .txt")
    single = write_predictions(tmp_path / "in", SAID[:1])
    assert_refused(run_cli("topics", single, "--output_file", tmp_path / "a.txt"), "Predict more reviews")
