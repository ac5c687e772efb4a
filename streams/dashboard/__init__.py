"""What a reviewer sees: the browser application in `static/`, the notes it draws, and the evidence file."""
