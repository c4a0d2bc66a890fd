"""The entry point. Each command's module is imported only when it is used."""

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from inspector.cli.arguments import parse
from inspector.cli.output import complain
from inspector.core.system.errors import OUT_OF_MEMORY, InspectorError, StageError
from inspector.core.system.forking import forks_allowed
from inspector.core.system.host import allow_escape_codes, is_closed_pipe


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command line and return its exit status. An expected error is printed as one line, with no traceback."""
    gc.set_threshold(200_000, 100)  # a trace makes millions of tuples and few cycles
    allow_escape_codes()
    status = 0
    try:
        arguments = parse(sys.argv[1:] if argv is None else list(argv))
        module, function = arguments.handler
        with forks_allowed():
            status = int(getattr(import_module(f"inspector.cli.commands.{module}"), function)(arguments))
        sys.stdout.flush()
        return status
    except InspectorError as error:
        complain(error)
        return 1 if isinstance(error, StageError) else 2
    except KeyboardInterrupt:
        return 130
    except MemoryError:
        complain(OUT_OF_MEMORY)
        return 2
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        if is_closed_pipe(error):
            return status
        complain(f"{(error.strerror or str(error)).lower()}: check {error.filename or 'where the output goes'}")
        return 2
