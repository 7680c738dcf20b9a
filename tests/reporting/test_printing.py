"""What `absc report` prints."""

import json

from helpers import run_cli, write_jsonl
from reviews import generate, predicted

import absc


def test_the_findings_are_printed_and_then_the_files(tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", generate(0, 100))
    result = run_cli("report", source, "--output_file", tmp_path / "report.html")
    files = [str(tmp_path / name) for name in ("report.html", "report.table.csv")]
    assert result.out.splitlines() == [*absc.report(source).findings, "", *files]
    assert "battery" in result.out


def test_json_has_a_planted_change_as_data(tmp_path):
    rows = [
        row
        for number in range(480)
        for month in [number % 12 + 1]
        for row in predicted(number, [("battery", "negative", "weak")] * (month >= 9), date=f"2025-{month:02}-15")
    ]
    flags = ["--output_file", tmp_path / "report.html", "--date_column", "date", "--json"]
    printed = json.loads(run_cli("report", write_jsonl(tmp_path / "in.jsonl", rows), *flags).out)
    expected = {"topic": "battery", "group": None, "direction": "rose", "from": "2025-09", "until": None}
    assert expected in [{key: change[key] for key in expected} for change in printed["changes"]]
    assert printed == absc.report(tmp_path / "in.jsonl", date_column="date").as_dict()


def test_a_review_cannot_command_the_terminal(tmp_path):
    rows = [row for number in range(9) for row in predicted(number, [("fare\x1b[2J\x9b0m", "negative", "high")])]
    result = run_cli("report", write_jsonl(tmp_path / "in.jsonl", rows), "--output_file", tmp_path / "report.html")
    assert "fare\ufffd[2J\ufffd0m" in result.out
    assert not {"\x1b", "\x9b"} & {*result.out, *result.err}
