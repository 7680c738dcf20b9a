"""The files that an earlier `absc analyze` has left with a user."""

import shutil

import pandas as pd
from helpers import ROOT, rows, run_cli

import absc
from absc.analysis.folder import AnalysisFolder
from absc.reporting.mentions import read_predictions

STORED = ROOT / "tests" / "fixtures" / "format-4" / "analysis"
PREDICTIONS = STORED / "predictions.csv"


def test_stored_themes_and_verdicts_are_reported():
    for source in (PREDICTIONS, pd.read_csv(PREDICTIONS)):
        summary = absc.report(source).as_dict()
        assert [topic["topic"] for topic in summary["topics"]] == [
            "far too many ads",
            "easy to use",
            "love a dark mode",
        ]
        assert (summary["reviews"], summary["coverage"]) == (14, 5 / 8)
        assert [mention.text for mention in read_predictions(source).mentions if mention.is_verdict] == [
            "Worst app ever"
        ]


def test_the_other_commands_read_every_row_whatever_its_theme(tmp_path):
    assert run_cli("review", PREDICTIONS, "--output_file", tmp_path / "check.xlsx").code == 0
    assert len(pd.read_excel(tmp_path / "check.xlsx")) == 18
    pd.read_csv(PREDICTIONS, dtype=str).iloc[:, :-2].to_csv(tmp_path / "plain.csv", index=False)
    themed, plain = (rows(run_cli("convert", path, "--documents")) for path in (PREDICTIONS, tmp_path / "plain.csv"))
    assert themed == plain != []


def test_the_stored_record_knows_its_predictions_until_they_are_edited(tmp_path):
    predictions = AnalysisFolder(shutil.copytree(STORED, tmp_path / "copy")).predictions
    assert predictions.read_origin().keys() == {"job", "themes", "encoder"} and predictions.is_replaceable()
    predictions.path.write_bytes(PREDICTIONS.read_bytes().replace(b"easy to use", b"simple"))
    assert predictions.read_origin() is None and not predictions.is_replaceable()
