"""Makes the README's table of headline results."""

from collections.abc import Iterator

from absc.training.curves import summarise_curve
from benchmarks.views import papers, scores
from benchmarks.views.records import Record, markdown_table

Row = tuple[str, str, str, str]

REVIEW_TESTS = {
    **{
        f"{title} in raw reviews, model-labelled: recall / precision": [f"{task}/recall", f"{task}/precision"]
        for title, task in (
            ("Complaints", "raw_complaint"),
            ("Requests", "raw_request"),
            ("Topics", "raw_topic_detection"),
        )
    },
    "Complaints in DMASTE, labelled by people: recall / precision": scores.DMASTE_COMPLAINTS,
}
REVIEW_RECIPES = ("general", "general-base")
BENCHMARK = "SemEval-2014 laptops / restaurants: accuracy"
BENCHMARK_SETS = ("laptop14", "rest14")
# Each model's name in the table, with its variant in each study that has its runs.
BENCHMARK_MODELS = {
    "RoBERTa baseline": {"roberta": "baseline"},
    "SIR-ABSC on RoBERTa": {"roberta": "SIR-ABSC"},
    "TextGT on BERT": {"bert": "TextGT", "paper": "TextGT on BERT"},
    "TextGT on word vectors": {"textgt": "TextGT", "paper-vectors": "TextGT on word vectors"},
    "One-pass, `recommended`": {"roberta": "recommended"},
}
MISSING = "\u2013"


def review_rows() -> Iterator[Row]:
    records = scores.read_general()
    for test, paths in REVIEW_TESTS.items():
        for recipe in REVIEW_RECIPES:
            yield test, f"`{recipe}`", scores.format_scores(records[recipe], paths), ""


def last_step_accuracy(record: Record) -> float:
    return summarise_curve(record, "accuracy").last_step if record["selected_on"] == "test" else record["accuracy"]


def benchmark_rows() -> Iterator[Row]:
    """Give each model's accuracy at its last step, beside the published one. A later study replaces an earlier one."""
    for model, variants in BENCHMARK_MODELS.items():
        ours, published = dict.fromkeys(BENCHMARK_SETS, MISSING), dict.fromkeys(BENCHMARK_SETS, "")
        for study, wanted in variants.items():
            for cell in papers.read_cells(study):
                if cell.variant == wanted and (name := cell.dataset.removesuffix("_corenlp")) in ours:
                    ours[name] = papers.format_mean(list(map(last_step_accuracy, cell.records)))
                    published[name] = f"{cell.published['accuracy']:.1f}" if cell.published else ""
        paper = " / ".join(score or MISSING for score in published.values()) if any(published.values()) else ""
        yield BENCHMARK, model, " / ".join(ours.values()), paper


def headline_table() -> str:
    """Name each test in the first of its rows only."""
    rows, last = [], None
    for test, *cells in (*review_rows(), *benchmark_rows()):
        rows.append(("" if test == last else test, *cells))
        last = test
    return markdown_table(("Test, in per cent", "Model", "Ours", "Published"), rows)
