"""The `tinygrad-lr` command. Each subcommand is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import io
import os
import re
import sys
from collections.abc import Sequence

from .. import __version__
from . import demo, explain, fit, predict


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. Bad input gives one message and the exit code 2."""
    parser = argparse.ArgumentParser(
        prog="tinygrad-lr", description="An autodiff engine that shows its work."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(metavar="command", required=True)
    for module in (demo, explain, fit, predict):
        name, summary = module.__name__.rpartition(".")[2], (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name may hold letters that the console lacks. A file or a pipe gets them all, in UTF-8.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0] not in commands.choices:
        parser.parse_args(words)  # prints the help or the error, and exits
    if words[0] == "explain":  # argparse would take the formula -log(p) for an option, but not after a space
        words = [f" {word}" if re.match(r"-(?!h$|-[a-z]{3})", word) else word for word in words]
    args = commands.choices[words[0]].parse_intermixed_args(words[1:])
    try:
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, TypeError, OSError) as error:
        print(f"tinygrad-lr {words[0]}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
