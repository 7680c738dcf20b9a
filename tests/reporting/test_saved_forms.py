"""One file of reviews with dates and stars gives one report, in whatever form it was saved."""

import csv
from datetime import UTC, date, datetime

import pytest
from helpers import TAGGED, run_cli
from openpyxl import Workbook
from reviews import period_sizes, read_page, report

DAYS = [(1, 5), (1, 31), (2, 3), (2, 29), (3, 12), (3, 13), (4, 1), (4, 30), (5, 6), (6, 5)]
HEADER = ["shop", "date", "stars", "review"]
REVIEWS = [
    [("Leeds", "Café, Bar; Inn")[number % 2], datetime(2024, *day, 23, 5, 21), stars, TAGGED[number % 5]["text"]]
    for number, (day, stars) in enumerate(zip(DAYS, [1, 2, 4.5, 5, 3, 2, 1, 4, 5, 3], strict=True))
]
FORMS = {
    "semicolons and decimal commas": {
        "delimiter": ";",
        "date": "%d.%m.%Y",
        "stars": lambda n: str(n).replace(".", ","),
    },
    "tabs in UTF-16": {"delimiter": "\t", "encoding": "utf-16", "end": "\r\n"},
    "bars": {"delimiter": "|"},
    "Windows line ends and a byte-order mark": {"end": "\r\n", "encoding": "utf-8-sig"},
    "old Mac line ends": {"end": "\r"},
    "capitals": {"header": str.upper, "date": lambda day: f"{day:%d-%b-%y}".upper(), "stars": "{} STARS".format},
    "title case and spaces": {"header": lambda name: f" {name.title()} ", "stars": " {} ".format},
    "title rows": {"titles": [["Customer reviews"], ["Exported 30 June 2024", "by Sam"], []]},
    "US dates": {"date": lambda day: f"{day.month}/{day.day}/{day:%y %I:%M %p}", "stars": "{}/5".format},
    "British dates": {"date": "%d/%m/%Y %H:%M"},
    "dates in words": {"date": "Reviewed on %B %d, %Y", "stars": "{:.1f} out of 5 stars".format},
    "dotted times": {"date": "%Y/%m/%d %H.%M.%S"},
    "time zones": {"date": "%Y-%m-%dT%H:%M:%S-08:00"},
    "digits as floats": {"date": "%Y%m%d.0", "stars": float},
    "day numbers": {"date": lambda day: (day.date() - date(1899, 12, 30)).days},
    "Unix microseconds": {"date": lambda day: int(day.replace(tzinfo=UTC).timestamp()) * 10**6},
    "a workbook with title rows": {"workbook": True, "date": lambda day: day, "titles": [["Customer reviews"], []]},
}


def save(path, header, rows, form):
    """Save rows that start with the columns of HEADER."""
    spelling = form.get("date", "%Y-%m-%d")
    spell_date = spelling if callable(spelling) else lambda day: day.strftime(spelling)
    spell_stars = form.get("stars", lambda stars: stars)
    lines = [*form.get("titles", []), list(map(form.get("header", str), header))]
    lines += [[shop, spell_date(day), spell_stars(stars), *rest] for shop, day, stars, *rest in rows]
    if form.get("workbook"):
        book = Workbook()
        for line in lines:
            book.active.append(line)
        book.save(path.with_suffix(".xlsx"))
        return path.with_suffix(".xlsx")
    with path.open("w", encoding=form.get("encoding", "utf-8"), newline="") as file:
        csv.writer(file, delimiter=form.get("delimiter", ","), lineterminator=form.get("end", "\n")).writerows(lines)
    return path


def predict(model, folder, form):
    source = save(folder / "reviews.csv", HEADER, REVIEWS, form)
    result = run_cli("predict", model, "--input_file", source, "--output_file", folder / "predictions.csv")
    assert result.code == 0, result.err
    return folder / "predictions.csv"


def sum_up(predictions, folder):
    """The table and the page, less the names of the file and its text column, and whether it names the scale."""
    flags = ["--group_by", "shop", "--date_column", "date", "--period", "month", "--rating_column", "stars"]
    table = [list(row.values()) for row in report(predictions, folder, *flags)]
    page = read_page(folder)
    return table, page | {"source": None, "scale": None, "textColumns": None}


@pytest.fixture(scope="module")
def plain(tagger, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    predictions = predict(tagger, folder, {})
    return predictions, sum_up(predictions, folder)


def test_the_plain_file_has_the_right_figures(plain):
    predictions, (_, page) = plain
    assert (page["reviews"], page["stars"], page["notes"]) == (10, 3.05, [])
    assert page["trends"]["periods"] == [f"2024-0{month}" for month in range(1, 7)]
    assert period_sizes(page) == [2, 2, 2, 2, 1, 1]
    rows = csv.DictReader((predictions.parent / "report.table.csv").read_text("utf-8-sig").splitlines())
    stars = {row["aspect"]: row["complaint_stars"] for row in rows if row["shop"] == row["date"] == "(all)"}
    assert (stars["wait"], stars["battery life"]) == ("1.5", "1.5")


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_the_reviews_gives_the_same_report(tagger, plain, tmp_path, form):
    assert sum_up(predict(tagger, tmp_path, FORMS[form]), tmp_path) == plain[1]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_the_predictions_gives_the_same_report(plain, tmp_path, form):
    with plain[0].open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    rows = [REVIEWS[int(row[header.index("input_row")]) - 1] + row[len(HEADER) :] for row in rows]
    assert sum_up(save(tmp_path / "saved.csv", header, rows, FORMS[form]), tmp_path) == plain[1]
