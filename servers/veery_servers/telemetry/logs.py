"""Log lines: JSON for collectors, text for people.

An exception is logged as its type and stack. Its message is left out, as it may quote a user's text.
"""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime

from veery_mesh import trace_id


class Formatter(logging.Formatter):
    def __init__(self, server: str, as_json: bool) -> None:
        super().__init__()
        self._server = server
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "server": self._server,
            "logger": record.name,
            # asyncio's further lines show tasks and callbacks, with their arguments and exceptions.
            "message": record.getMessage().partition("\n")[0],
        }
        if current := trace_id():
            fields["trace_id"] = current
        if record.exc_info and record.exc_info[0]:
            fields["exception"] = record.exc_info[0].__name__
            fields["stack"] = "".join(traceback.format_tb(record.exc_info[2])).rstrip()
        if self._as_json:
            return json.dumps(fields)
        stack = fields.pop("stack", "")
        return " ".join(value for name, value in fields.items() if name != "logger") + (
            stack and f"\n{stack}"
        )


def configure(server: str, log_format: str) -> None:
    handler = logging.StreamHandler()
    as_json = log_format == "json" or (log_format == "auto" and not sys.stderr.isatty())
    handler.setFormatter(Formatter(server, as_json))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
