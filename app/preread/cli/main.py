"""The entry point keeps the start-up order, and turns a command's end into an exit status."""

import gc
import os
import sys
from collections.abc import Sequence

from preread.startup import configure_process

_YOUNG_OBJECTS = 50_000  # between collections. With Python's 700, those of a start take half a second


def main(argv: Sequence[str] | None = None) -> int:
    configure_process()
    gc.set_threshold(_YOUNG_OBJECTS)
    # Imported only now: huggingface_hub reads the environment as it loads.
    from preread.cli.arguments import parse_arguments
    from preread.cli.console import Console
    from preread.errors import describe

    arguments = parse_arguments(sys.argv[1:] if argv is None else list(argv))
    console = Console(as_json=arguments.json)
    try:
        status: int = arguments.run(arguments, console)
        console.clear_progress()
        return status
    except BrokenPipeError:  # as in `preread text big.pdf | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        console.error("Interrupted. What was read or answered so far is saved.")
    except Exception as error:
        if os.environ.get("PREREAD_DEBUG"):
            raise
        console.error(describe(error))
    return 1
