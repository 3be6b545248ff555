"""The `aerogaze` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from aerogaze.recordings import InputError
from aerogaze.study.cli.inspecting import inspect
from aerogaze.study.layout import lay_out
from aerogaze.study.run import PROFILES


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. A user's mistake prints a message and returns 1."""
    parser = argparse.ArgumentParser(prog="aerogaze", description="Eye tracking in aviation.")
    commands = parser.add_subparsers(dest="command", required=True)
    command = commands.add_parser("inspect", help="say what a recording holds")
    command.add_argument("file", type=Path)
    command.add_argument("--json", action="store_true", help="print one JSON object")
    command.add_argument(
        "--columns",
        action="append",
        default=[],
        metavar="ROLE=NAME",
        help="such as time=Zeit, trial=Target or time_unit=ms; repeat as needed",
    )
    command = commands.add_parser("new", help="lay out a copy of the study, ready to run")
    command.add_argument("folder", type=Path, metavar="DIR")
    command = commands.add_parser("run-study", help="write the report of your own recordings")
    command.add_argument("file", nargs="?", help="a study.toml; default: $AEROGAZE_STUDY")
    command.add_argument("--profile", choices=list(PROFILES), default="default")
    command.add_argument("--seed", type=int)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a pipe may lack a name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if options.command == "inspect":
            print(inspect(options.file, options.columns, options.json))
        elif options.command == "new":
            print(f"Wrote {lay_out(options.folder)} files to {options.folder}. There, try:")
            print("  make reproduce PROFILE=quick")
        else:
            # Imported here, so that the other commands do not wait for papermill. It would spend a
            # second on an optional checker of web addresses, of which a notebook has none.
            sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
            from aerogaze.study.cli.study_report import run_study

            file = options.file or os.environ.get("AEROGAZE_STUDY") or parser.error("name a study")
            page, kept = run_study(Path(file), options.profile, options.seed)
            if kept:
                print(f"The earlier models, or files that were edited, are kept in {kept}")
            print(f"The report is {page}")
    except (InputError, OSError) as error:
        print(f"aerogaze: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("aerogaze: stopped.", file=sys.stderr)
        return 130
    return 0
