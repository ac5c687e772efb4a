"""Logs go to standard error: one JSON object a line, or plain text on a terminal."""

import logging
import sys
from functools import cache

import structlog

# These report every reconnection attempt and rebalance step. The monitor reports the outages that matter itself.
# Faust names a logger after the module of each class that extends one of its own.
CHATTY_LIBRARIES = ("faust", "mode", "aiokafka", "streams.transport.driver")


def configure_logging(level: str = "info") -> None:
    stamps: list[structlog.typing.Processor] = [
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper("iso", utc=True),
    ]
    renderer: structlog.typing.Processor = (
        structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[*stamps, structlog.stdlib.add_logger_name],
            # Tracebacks are plain, because the rich ones print local variables, and so passwords.
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.format_exc_info,
                renderer,
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for name in CHATTY_LIBRARIES:
        logging.getLogger(name).setLevel(logging.WARNING if level == "debug" else logging.CRITICAL)
    structlog.configure(
        processors=[*stamps, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _own_logger(),
    )


@cache
def _own_logger() -> logging.Logger:
    logger = logging.getLogger("melstream")
    logger.setLevel(logging.DEBUG)
    return logger
