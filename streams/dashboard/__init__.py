"""What a reviewer sees: the browser application in `static/`, the notes it draws, and the evidence file."""

from pathlib import Path

STATIC_DIR = Path(__file__).parent / "static"
