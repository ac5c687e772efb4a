"""Names each line for a reviewer: who plays it, where it is in the file, and how it was read."""

from collections.abc import Collection, Iterable

from melstream.melody.roles import ROLE_WORDS
from melstream.midi import Score

_MOST_PARTS_NAMED = 3


def line_names(score: Score, lines: Iterable[tuple[Collection[int], int]]) -> list[str]:
    """A different name for each line, given the numbers of the parts that play it and its role."""
    names: list[str] = []
    uses: dict[str, int] = {}
    for parts, role in lines:
        name = " and ".join([score.label(number) for number in sorted(parts)[:_MOST_PARTS_NAMED]])
        if len(parts) > _MOST_PARTS_NAMED:
            name += f" and {len(parts) - _MOST_PARTS_NAMED} more"
        if role:
            name += f", {ROLE_WORDS[role]}"
        use = uses[name] = uses.get(name, 0) + 1
        names.append(name if use == 1 else f"{name} ({use})")
    return names
