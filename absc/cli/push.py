"""Upload a checkpoint with its card to the Hugging Face Hub."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("checkpoint", help="a folder")
    parser.add_argument("repo_id", help="as in you/model")
    parser.add_argument("--private", action="store_true", help="create the repo as private, and refuse a public one")
    parser.add_argument("--revision", help="a branch (default: main)")


def run(options: Namespace) -> None:
    from absc.hub.uploading import push

    print(push(Path(options.checkpoint), options.repo_id, options.private, options.revision))
