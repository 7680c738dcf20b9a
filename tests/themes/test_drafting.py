"""`absc topics`."""

from helpers import ROOT, assert_refused, run_cli, write_jsonl
from reviews import MARKUP, predicted, report

from absc.prediction.topics_file import gather_topics

ASPECTS = ["developer options"] * 3 + ["developer mode", "developers option", "price", "price", "pricing", "cost"]
ASPECTS += ["waiter", MARKUP, "- a: [b], #c"]


def test_the_draft_clusters_what_means_the_same_and_the_report_takes_it(tmp_path):
    said = [(aspect, "negative", "poor") for aspect in ASPECTS] + [("crashes", "negative", None)] * 2
    said += [("keeps crashing", "negative", None)]
    source = write_jsonl(tmp_path / "in", [predicted(number, [one])[0] for number, one in enumerate(said)])
    draft = tmp_path / "topics.txt"
    result = run_cli("topics", source, "--output_file", draft, "--topics", 3)
    assert result.out.startswith("3 topics, which hold 80% of the mentions.")
    assert [line for line in draft.read_text().splitlines() if line and line[0] != "#"] == [
        "developer options: developer mode, developers option",
        "price: cost, pricing",
        "crashes",
    ]
    table = report(source, tmp_path, "--terms_file", draft)
    assert [(row["aspect"], row["mentions"]) for row in table[:3]] == [
        ("developer options", "5"),
        ("price", "4"),
        ("crashes", "3"),
    ]
    assert gather_topics([], str(draft)) == ["developer options", "price", "crashes"]
    draft.write_text(draft.read_text() + "# edited\n")
    assert_refused(run_cli("topics", source, "--output_file", draft), "has changed", "--overwrite")


def test_mistakes_are_named(tmp_path):
    asked = ROOT / "tests" / "fixtures" / "format-1" / "predictions-heads" / "topics.csv"
    assert_refused(run_cli("topics", asked, "--output_file", tmp_path / "a.txt"), "without --topic")
    assert_refused(run_cli("topics", asked, "--output_file", tmp_path / "a.csv"), "End it in .txt")
