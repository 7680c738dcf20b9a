"""Answer requests over HTTP."""

from argparse import ArgumentParser, Namespace
from functools import partial

from absc.cli.flags import add_checkpoint_flags, checked
from absc.cli.output import write_out
from absc.cli.predict import load_pipeline
from absc.server.running import TOKEN_VARIABLE, serve
from absc.utils import values


def add_flags(parser: ArgumentParser) -> None:
    parser.epilog = f"With {TOKEN_VARIABLE} set, a client must send that as its bearer token."
    add_checkpoint_flags(parser, prints_results=False)
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s, which only this machine reaches")
    parser.add_argument("--port", type=checked(values.count), default=8000, help="default: %(default)s. 0 takes any")


def run(options: Namespace) -> None:
    serve(partial(load_pipeline, options), options.host, options.port, lambda url: write_out(f"Listening on {url}\n"))
