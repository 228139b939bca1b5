"""Runs one suite. The argument is the options of `cargo xtask eval`, as JSON."""

import json
import signal
import sys
from contextlib import ExitStack

from . import dictation, dojo, everyday, routing, search, speed
from .options import Options, Problem

SUITES = {
    "calls": routing.calls,
    "ask": routing.ask,
    "corrections": dictation.corrections,
    "dictation": dictation.run,
    "dojo": dojo.run,
    "everyday": everyday.run,
    "search": search.run,
    "speed": speed.run,
}


def main() -> None:
    options = Options(**json.loads(sys.argv[1]))
    # So that `timeout` and `kill` leave no server behind, and the totals so far are printed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with ExitStack() as stack:
            SUITES[options.suite](options, stack)
    except Problem as problem:
        sys.exit(f"error: {problem}")
    except KeyboardInterrupt:
        sys.exit(130)


main()
