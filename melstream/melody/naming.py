"""Names each line for a reviewer: who plays it, where it is in the file, and how it was read."""

from collections import Counter
from collections.abc import Sequence

from melstream.melody.voices import Voice
from melstream.midi import Score

_MOST_PARTS_NAMED = 3


def line_names(score: Score, voices: Sequence[Voice]) -> list[str]:
    """A different name for each voice."""
    names, uses = [], Counter[str]()
    for voice in voices:
        numbers = voice.notes["part"]
        parts = sorted(set(numbers.tolist())) if (numbers != numbers[0]).any() else [numbers.item(0)]
        name = " and ".join(score.parts[number].label for number in parts[:_MOST_PARTS_NAMED])
        if len(parts) > _MOST_PARTS_NAMED:
            name += f" and {len(parts) - _MOST_PARTS_NAMED} more"
        if voice.role:
            name += f", {voice.role}"
        uses[name] += 1
        names.append(name if uses[name] == 1 else f"{name} ({uses[name]})")
    return names
