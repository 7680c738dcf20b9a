"""Upload a checkpoint with its card to the Hugging Face Hub."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from absc.cli.flags import add_trust_flag


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("checkpoint", help="a folder")
    parser.add_argument("repo_id", help="as in you/model")
    visibility = parser.add_mutually_exclusive_group()
    visibility.add_argument(
        "--public", action="store_true", help="let anyone see the repo (default: a new one is private)"
    )
    visibility.add_argument("--private", action="store_true", help="refuse a repo that exists and is public")
    parser.add_argument("--revision", help="a branch (default: main)")
    add_trust_flag(parser)


def run(options: Namespace) -> None:
    from absc.hub.uploading import push

    private = options.private if options.private or options.public else None
    print(push(Path(options.checkpoint), options.repo_id, private, options.revision, options.trust_remote_code))
