"""How a voice lies in its part. Kernels know a role by its number, and a reviewer by its words."""

ROLE_WORDS = (
    "",
    "main voice",
    "taking turns",
    "top notes",
    "inner voice",
    "lower voice",
    "without echoes",
    "within one octave",
    "without trills and restruck notes",
    "without grace notes",
    "without its pedal note",
    "peaks of its arpeggios",
    "roots of its arpeggios",
    "first notes of its figures",
)
WHOLE_PART, MAIN_VOICE, TAKING_TURNS, TOP_NOTES, INNER_VOICE, LOWER_VOICE = range(6)
UNECHOED, FOLDED, UNTRILLED, UNGRACED, UNPEDALLED, PEAKS, TROUGHS, HEADS = range(6, len(ROLE_WORDS))
"""The reductions, which leave out notes as decoration."""
