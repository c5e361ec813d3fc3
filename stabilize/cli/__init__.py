"""The command line. It reads, calls and prints, and holds no statistics."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError

from stabilize.cli.commands import app
from stabilize.cli.flags import ARGUMENTS, with_optional_values
from stabilize.errors import AnalysisError, InputError, MissingExtraError
from stabilize.text import printable

BAD_INPUT, FAILED, INTERRUPTED = 2, 1, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A foreseen error is one line, not a traceback."""
    ARGUMENTS.set(list(sys.argv[1:] if arguments is None else arguments))
    if arguments is None:  # as a program, which would spend 0.6 s searching libraries for garbage
        gc.set_threshold(5000, 10, 100)
        atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a name may not fit the locale
    try:
        given = with_optional_values(ARGUMENTS.get())
        app(given, exit_on_error=False, print_error=False, result_action="return_none")
    except (InputError, MissingExtraError, CycloptsError) as error:
        return _fail(str(error), BAD_INPUT)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        sys.stdout = io.StringIO()
    except (AnalysisError, OSError, MemoryError) as error:
        return _fail(str(error) or "Out of memory.", FAILED)
    except KeyboardInterrupt:
        return _fail("Interrupted.", INTERRUPTED)
    return 0


def _fail(message: str, status: int) -> int:
    print(f"stabilize: {printable(' '.join(message.split()))}", file=sys.stderr)
    return status
