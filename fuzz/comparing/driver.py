"""Runs the commands of another commit's planner, one for each line of input.

It is started by its path, with that commit's folder as its argument. It uses the command line
alone, since that is what every release keeps.
"""

import faulthandler
import io
import json
import os
import sys
from contextlib import redirect_stderr

_HUNG = 120
"""Seconds."""


def serve() -> None:
    sys.path.insert(0, sys.argv[1])
    from planner.cli import main

    # Native code prints to descriptor 1, so the replies need another.
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8", buffering=1)
    os.dup2(2, 1)
    replies.write("ready\n")
    for line in sys.stdin:
        sys.argv, told = ["planner", *json.loads(line)], io.StringIO()
        status: object = 0
        faulthandler.dump_traceback_later(_HUNG, exit=True)
        try:
            with redirect_stderr(told):
                main()
        except SystemExit as ended:
            status = ended.code or 0
        except Exception as error:
            status, told = None, io.StringIO(repr(error))
        faulthandler.cancel_dump_traceback_later()
        replies.write(json.dumps([status, told.getvalue()]) + "\n")


if __name__ == "__main__":
    serve()
