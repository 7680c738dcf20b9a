"""Write a checkpoint as an ONNX model, which predict and evaluate take too."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("checkpoint", help="a folder or a Hub name")
    parser.add_argument("--output_dir", required=True, help="a new or empty folder")
    parser.add_argument("--int8", action="store_true", help="quantise the linear layers: faster, and a little off")
    parser.add_argument("--test_file", help="texts and aspects to check the export on (default: from the sample)")


def run(options: Namespace) -> None:
    from absc.export.exporting import export

    agreement = export(options.checkpoint, Path(options.output_dir), options.int8, options.test_file)
    print(f"Agreement with the source model on {agreement['num_examples']} examples:")
    print(f"labels changed                     {agreement['labels_changed']}")
    print(f"labels changed by batching         {agreement['labels_changed_by_batching']}")
    print(f"largest difference in probability  {agreement['largest_difference']:.2g}")
    if "num_texts" in agreement:
        print(f"Finding aspects in their {agreement['num_texts']} texts:")
        print(f"texts with other results           {agreement['texts_changed']}")
        print(f"texts changed by batching          {agreement['texts_changed_by_batching']}")
