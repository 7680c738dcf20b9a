"""Makes the tables of speed and memory."""

import json
from collections import defaultdict
from collections.abc import Sequence

from benchmarks.views.records import ROOT, Record, markdown_table, read_json

MODEL_NAMES = {"sir": "SIR-ABSC", "sir-onepass": "one-pass"}


def convolution_table() -> str:
    record = read_json("convolution")
    rows = []
    for row in record["rows"]:
        cells = [f"`{row['conv']}`", row["pieces"]]
        for unit in ("ms", "mb"):
            edges, dense = row[f"edges_{unit}"], row.get(f"dense_{unit}")
            cells += [f"{edges:,}", f"{dense:,} ({dense / edges:.1f}x)" if dense else ""]
        rows.append(cells)
    table = markdown_table(("Convolution", "Subwords", "Edges, ms", "Dense, ms", "Edges, MB", "Dense, MB"), rows)
    return f"{table}\nTexts of {record['dataset']}; {record['hardware']}; commit {record['commit']}.\n"


def read_folder(name: str) -> list[Record]:
    return [json.loads(path.read_text()) for path in sorted(ROOT.glob(f"benchmarks/{name}/*.json"), reverse=True)]


def ratios_table() -> str:
    """Give our models' rates as multiples of the stock model's, at the same precision."""
    rows, measured = [], defaultdict[tuple[str, str], dict[tuple[str, str, str], float]](dict)
    for record in read_folder("speeds"):
        own = {(row["task"], row["contender"], row["precision"]): row["per_second"] for row in record["rows"]}
        measured[record["dataset"], record["instructions"]] |= own
    for setting, rates in measured.items():
        [model] = {contender for _, contender, _ in rates if contender in MODEL_NAMES}
        ratios = (
            f"{rates[task, model, precision] / rates[task, 'stock', precision]:.2f}x"
            if (task, model, precision) in rates
            else ""
            for task in ("training", "prediction")
            for precision in ("float32", "bfloat16")
        )
        rows.append((MODEL_NAMES[model], *setting, *ratios))
    header = ("Training, float32", "Training, bfloat16", "Prediction, float32", "Prediction, bfloat16")
    return markdown_table(("Model", "Data set", "CPU", *header), rows)


def speed_table() -> str:
    records = read_folder("speeds")
    rows = (
        (
            row["task"],
            record["dataset"],
            record["instructions"],
            MODEL_NAMES.get(row["contender"], row["contender"]),
            row["precision"],
            *(f"{row[key]:.1f}" for key in ("per_second", "peak_gb")),
            f"{row['ceiling_share']:.0%}",
        )
        for record in records
        for row in record["rows"]
    )
    header = (
        "Task",
        "Data set",
        "CPU",
        "Model",
        "Precision",
        "Examples per second",
        "Peak GB",
        "Share of peak throughput",
    )
    notes = (
        f"- {' and '.join(dict.fromkeys(row['task'] for row in record['rows'])).capitalize()} on {record['dataset']}, "
        f"{record['instructions']}: {record['backbone']}; {record['hardware']}; "
        f"commit {record['commit']}. "
        + (f"The first {record['texts']} texts of each split. " if "texts" in record else "")
        + f"Peak GFLOP/s: {', '.join(f'{n} in {name}' for name, n in record['ceiling_gflops'].items())}.\n"
        for record in records
    )
    return "".join([markdown_table(header, rows), "\n", *notes])


def fast_paths_table() -> str:
    records = read_folder("fast_path_gains")
    return format_fast_paths(records) if records else "Not measured.\n"


def format_fast_paths(records: Sequence[Record]) -> str:
    """Give a column for each run of `benchmarks.fast_paths`, with the time without each path over the time with it."""
    cells: dict[tuple[str, str], list[str]] = {}
    header, notes = ["Fast path", "Task"], []
    for column, record in enumerate(records):
        header.append(f"{record['backbone'].rpartition('/')[2]}, {record['instructions']}")
        notes.append(
            f"- {header[-1]}: {MODEL_NAMES[record['model']]} on {record['dataset']}, training in "
            f"{record['training_precision']}; {record['hardware']}; commit {record['commit']}.\n"
        )
        for row in record["rows"]:
            cell = "{ratio:.2f}x ± {standard_error:.2f}" if "ratio" in row else "Not measured: {not_measured}"
            cells.setdefault((row["path"], row["task"]), [""] * len(records))[column] = cell.format(**row)
    return "".join([markdown_table(header, ((*names, *row) for names, row in cells.items())), "\n", *notes])


def bulk_table() -> str:
    record = read_json("bulk")
    alone = record["alone_per_second"]
    rows = (
        (
            *(f"{run[key]:,.0f}" for key in ("rows", "sentences", "aspects", "seconds", "per_second")),
            f"{run['per_second'] / alone['both']:.0%}",
            f"{run['peak_gb']:.2f}",
        )
        for run in record["runs"]
    )
    header = (
        "Reviews",
        "Sentences",
        "Aspects",
        "Seconds",
        "Sentences per second",
        "Share of the combined rate",
        "Peak GB",
    )
    return (
        f"{markdown_table(header, rows)}\nAlone, the parser takes {alone['parser']:.0f} sentences per second and the "
        f"encoder {alone['encoder']:.0f}, for a combined rate of {alone['both']:.0f}. {record['hardware']}; "
        f"commit {record['commit']}.\n"
    )


def analyze_table() -> str:
    record = read_json("analyze")
    rows = (
        (run["run"].capitalize(), f"{run['rows']:,}", f"{run['seconds']:,.0f}", f"{run['peak_gb']:.2f}")
        for run in record["runs"]
    )
    return (
        f"{markdown_table(('Run', 'Reviews', 'Seconds', 'Peak GB'), rows)}\nAnalysing takes "
        f"{record['analyze_over_predict']:.2f} times as long as predicting, and the large file takes "
        f"{record['large_over_small']:.1f} times as long as the small one. {record['hardware']}; "
        f"commit {record['commit']}.\n"
    )


def student_table() -> str:
    record = read_json("students/three/speed")
    rates, server = record["speed"], read_json("students/three/server")["server"]
    six = read_json("students/six/speed")["speed"]
    comparisons = [
        ("Aspects of mams", rates["mams"], "Stock roberta-base in float32", rates["stock"]),
        ("Whole reviews, finding aspects and opinions", rates["reviews"], "Its encoder alone", rates["encoder"]),
        ("Whole reviews, three topics", rates["topics"], "Its encoder alone", rates["encoder"]),
        (
            "The server, 16 clients with a review each",
            server["per_second"],
            "The pipeline on a list",
            server["list_per_second"],
        ),
        ("Aspects of mams, with all six layers", six["mams"], "Stock roberta-base in float32", six["stock"]),
    ]
    rows = [
        (task, f"{ours:,.0f}", other, f"{theirs:,.0f}", f"{ours / theirs:.2f}x")
        for task, ours, other, theirs in comparisons
    ]
    header = ("Task, from raw text", "Items per second", "Compared with", "Items per second", "Ratio")
    latency, resident = server["latency_ms"], server["resident_gb"]
    small, large = read_json("students/three/bulk")["runs"]
    return (
        f"{markdown_table(header, rows)}\n"
        f"- The server's latency is {latency['50']} ms at the median and {latency['99']} ms at the 99th percentile. "
        f"It holds {resident[0]:.2f} GB after {server['requests'] // len(resident):,} requests, "
        f"and {resident[-1]:.2f} GB after {server['requests']:,}.\n"
        f"- `absc predict` peaks at {small['peak_gb']:.2f} GB on a file of {small['rows']:,} reviews, "
        f"and at {large['peak_gb']:.2f} GB on one of {large['rows']:,}.\n"
        f"- {record['hardware']}; commit {record['commit']}.\n"
    )


def serving_table() -> str:
    if not (ROOT / "benchmarks" / "serving.json").exists():
        return "Not measured.\n"
    return format_serving(read_json("serving"))


def format_serving(record: Record) -> str:
    refusals = ((row["request"], row["status"], f"{row['seconds']:.3f}") for row in record["refusals"])
    largest = (
        (
            row["request"],
            f"{row['median_seconds']:.2f}",
            f"{row['slowest_seconds']:.2f}",
            "It had ended" if row["seconds_to_stop"] is None else f"{row['seconds_to_stop']:.1f}",
            f"{row['peak_gb']:.2f}",
        )
        for row in record["largest"]
    )
    header = (
        "Large request in progress",
        "A small request, median seconds",
        "Slowest",
        "Seconds to stop",
        "Peak GB so far",
    )
    return (
        f"{markdown_table(('Request over a limit', 'Status', 'Seconds to refuse'), refusals)}\n"
        f"{markdown_table(header, largest)}\n"
        f"- The refusals ran with the server's memory capped at {record['spare_mb']} MB more than it held when idle.\n"
        f"- Alone, the small request takes {record['alone_seconds']:.2f} seconds, and the server holds "
        f"{record['idle_gb']:.2f} GB. A large request's client leaves after {record['seconds_beside']:.0f} seconds.\n"
        f"- With a client that does not read its answer, a shutdown takes {record['shutdown_seconds']:.0f} seconds.\n"
        f"- {record['hardware']}; commit {record['commit']}.\n"
    )
