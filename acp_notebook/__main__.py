"""The command line: `python -m acp_notebook check AGENT`."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import closing


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m acp_notebook")
    summary = "Take an agent through a session's life in a scratch directory, approving nothing."
    checking = parser.add_subparsers(required=True, dest="action").add_parser(
        "check", help=summary, description=f"{summary} It sends up to seven prompts to the agent's model."
    )
    target = checking.add_mutually_exclusive_group(required=True)
    target.add_argument("agent", nargs="?", metavar="AGENT", help="An id, an alias or a URL.")
    target.add_argument("--command", help="Run this command as the agent.")
    checking.add_argument(
        "--timeout", type=float, default=120, metavar="SECONDS", help="For each step. The default is 120."
    )
    arguments = parser.parse_args(argv)
    if not arguments.timeout > 0:
        checking.error("the timeout must be more than 0 seconds")

    from .api.conformance import check

    failed = False
    with closing(check(arguments.agent or "", command=arguments.command or (), timeout=arguments.timeout)) as results:
        for scenario, outcome, detail in results:
            print(f"{scenario:<12}{outcome:<14}{detail}".replace("\n", "\n" + " " * 26).rstrip(), flush=True)
            failed |= outcome == "fail"
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
