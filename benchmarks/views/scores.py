"""Builds the tables of the scores that the benchmark scripts measure on a checkpoint."""

import json
from collections.abc import Mapping, Sequence
from statistics import fmean, stdev

from absc.training.precision import recorded_precision
from benchmarks.views.records import ROOT, Record, markdown_table, read_json

# The *_ROWS dicts map a row's title to its figures, each named as TASK/SCORE in a record of benchmarks/general.py.
DMASTE_COMPLAINTS = ["dmaste_unseen/complaint_recall", "dmaste_unseen/complaint_precision"]
STUDENT_ROWS = {
    "DMASTE book and grocery (unseen domains): triplet F1": ["dmaste_unseen/triplet_f1"],
    "DMASTE book and grocery (unseen domains): recall / precision on complaints": DMASTE_COMPLAINTS,
    "ASTE rest14 / laptop14: triplet F1": ["aste_rest14/triplet_f1", "aste_laptop14/triplet_f1"],
    "mams_acsa: topic accuracy": ["mams_acsa/topic_accuracy"],
    "OATS hotels (unseen domain): topic detection F1": ["hotels/topic_detection_f1"],
    "rest14 / laptop14: accuracy": ["rest14/accuracy", "laptop14/accuracy"],
}
RAW_KINDS = {
    "complaint": "Complaints",
    "praise": "Praise",
    "request": "Requests",
    "topic_detection": "Topic detection",
    "topic_with_label": "Topic detection and sentiment",
}
RAW_ROWS = {
    f"{title}: recall / precision / F1": [f"raw_{kind}/{score}" for score in ("recall", "precision", "f1")]
    for kind, title in RAW_KINDS.items()
}
GENERAL_ROWS = {
    "DMASTE book and grocery: recall / precision on complaints": DMASTE_COMPLAINTS,
    'Employer reviews: share of "cons" / "pros" with a predicted complaint': ["employers/cons", "employers/pros"],
    "OATS hotels: topic detection F1 / sentiment accuracy": ["hotels/topic_detection_f1", "hotels/topic_accuracy"],
    "rest14 / laptop14: accuracy on given aspects": ["rest14/accuracy", "laptop14/accuracy"],
}
LANGUAGES = {
    "rest16_xml": "English",
    "rest16_es": "Spanish",
    "rest16_fr": "French",
    "rest16_nl": "Dutch",
    "mabsa_de": "German",
    "mabsa_zh": "Chinese",
}
MULTILINGUAL_RUNS = {
    "general": "The English data of `general-multilingual` (bfloat16)",
    "english": "English restaurants (float32)",
    "four": "English, Spanish, French and Dutch restaurants (bfloat16)",
}


def dtypes_table() -> str:
    """Compare prediction in float32 and in bfloat16, averaged over the checkpoints of each backbone."""
    groups: dict[tuple[str, str], list[Record]] = {}
    for row in read_json("dtypes"):
        groups.setdefault((row["backbone"].rpartition("/")[2], row["dataset"]), []).append(row)
    rows = (
        (
            *names,
            len(runs),
            *(f"{100 * fmean(run[f'{dtype}_accuracy'] for run in runs):.1f}" for dtype in ("float32", "bfloat16")),
            f"{sum(run['labels_changed'] for run in runs)} of {sum(run['examples'] for run in runs):,}",
        )
        for names, runs in groups.items()
    )
    header = ("Backbone", "Test set", "Checkpoints", "Accuracy, float32", "Accuracy, bfloat16", "Labels changed")
    return markdown_table(header, rows)


def edits_table() -> str:
    """Give the accuracy on CEBaB's edited reviews for each value of --negate, averaged over seeds."""
    groups: dict[tuple[float, int], list[float]] = {}
    for run in read_json("edits"):
        groups.setdefault((run["negate"], run["edits"]), []).append(100 * run["accuracy"])
    rows = (
        (f"{share:g}", len(scores), edits, f"{fmean(scores):.1f} ± {stdev(scores):.1f}")
        for (share, edits), scores in sorted(groups.items())
    )
    return markdown_table(("`--negate`", "Seeds", "Edited reviews", "Accuracy"), rows)


def int8_table() -> str:
    titles = {"accuracy": "accuracy", "triplet_f1": "triplet F1"}
    rows = (
        (name, titles[score], *(f"{100 * value:.1f}" for value in both))
        for name, scores in read_json("students/three/scores")["scores"].items()
        for score, both in scores.items()
    )
    return markdown_table(("Test set", "Score", "In float32", "In int8"), rows)


def read_general() -> dict[str, Record]:
    paths = sorted(ROOT.glob("benchmarks/recipes/*.json"), key=lambda path: path.stem)
    return {path.stem: json.loads(path.read_text()) for path in paths}


def format_scores(record: Record, paths: Sequence[str]) -> str:
    """Give some scores of a record of `benchmarks.general`, each of which is named as `task/score`."""
    places = (path.split("/") for path in paths)
    return " / ".join(f"{100 * record['scores'][task][score]:.1f}" for task, score in places)


def scores_table(figures: Mapping[str, Sequence[str]], records: Mapping[str, Record]) -> str:
    """Build a table with a row for each entry of `figures`, and a column for each record of `benchmarks.general`."""
    rows = ((title, *(format_scores(record, paths) for record in records.values())) for title, paths in figures.items())
    return markdown_table(("Score, per cent", *records), rows)


def general_table(figures: Mapping[str, Sequence[str]]) -> str:
    return scores_table(figures, {f"`{recipe}`": record for recipe, record in read_general().items()})


def students_table() -> str:
    records = {f"A student of {layers} layers": read_json(f"students/{layers}/general") for layers in ("six", "three")}
    return scores_table(STUDENT_ROWS, records)


def general_runs_table() -> str:
    rows = (
        (
            f"`{recipe}`",
            round(record["train_seconds"] / 60),
            recorded_precision(record),
            record["hardware"],
            record["commit"],
        )
        for recipe, record in read_general().items()
    )
    header = ("Recipe", "Minutes of training", "Trained in", "Hardware", "Commit")
    return markdown_table(header, rows)


def topic_costs_table() -> str:
    columns = {
        "finding": "Aspects and opinions",
        "finding_and_eight_topics": "Aspects, opinions and eight topics",
        "one_topic": "One topic",
        "hundred_topics": "100 topics",
    }
    rows = (
        (f"`{row['topic_head']}`", "yes" if row["has_parser"] else "no", *(row.get(name, "") for name in columns))
        for row in read_json("topic_costs")["rows"]
    )
    return markdown_table(("Topic head", "Parser and [g]", *columns.values()), rows)


def corrections_table() -> str:
    record = read_json("corrections")
    ways = {"default": "Corrected", "own_texts": "With `--other_texts`", "plain": "`--no-corrections`"}
    runs = [record["one_sided"][way] for way in ("before", *ways)]
    rows = [
        ["One-sided: aspects found", *(run["aspects"] for run in runs)],
        ["One-sided: per cent negative", *(f"{100 * run['negative_share']:.1f}" for run in runs)],
    ]
    scores = {"accuracy": "accuracy", "span_sentiment_f1": "span and sentiment F1", "triplet_f1": "triplet F1"}
    for source in ("sheet", "file"):
        runs = [record["hotels"]["before"], *(record["hotels"][f"{source}/{way}"] for way in ways)]
        rows += [
            [f"Hotels, {source}: {title}", *(f"{100 * run[key]:.1f}" for run in runs)] for key, title in scores.items()
        ]
    return markdown_table(["", "Before", *ways.values()], rows)


def languages_table() -> str:
    runs = {title: read_json(f"multilingual/{name}")["scores"] for name, title in MULTILINGUAL_RUNS.items()}
    rows = (
        (title, *(f"{100 * scores[name]['span_sentiment_f1']:.1f}" for name in LANGUAGES))
        for title, scores in runs.items()
    )
    return markdown_table(("Trained on", *LANGUAGES.values()), rows)
