"""Counts the copies of scores that would not wait for them: `python -m benchmarks.sketches [FOLDER]`.

The copies are each score itself, and passages of its lines inside invented tunes. Only those count that the score flags
once it is read. With no folder, the scores are the MusicXML files of the corpus that comes with music21.
"""

import random
import time
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import distribution
from itertools import filterfalse
from pathlib import Path

import click

from melstream.errors import RefusedFile
from melstream.formats import read_score
from melstream.melody import Melody, melody_of, read_melody
from melstream.search import Catalogue, Model, is_too_short
from streams.judging.sketches import resembled
from tests import music

PASSAGES_A_SCORE = 20
PASSAGE_NOTES = (16, 24, 32)


def copies(source: Melody, rng: random.Random) -> Iterator[Melody]:
    yield source
    for host in range(PASSAGES_A_SCORE):
        line, count = rng.choice(source.lines), rng.choice(PASSAGE_NOTES)
        if len(line) > count:
            lift = music.lifted(music.notes_of(line), music.melody(host, 60), rng.randrange(len(line) - count), count)
            yield read_melody(music.midi(lift))


def alone(melody: Melody) -> Catalogue:
    catalogue = Catalogue(Model.initial())
    catalogue.add(0, melody)
    return catalogue


@click.command(help=__doc__)
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path | None) -> None:
    folder = folder or Path(str(distribution("music21").locate_file("music21/corpus")))
    rng, counts = random.Random(0), Counter[str]()
    for path in sorted(path for path in folder.rglob("*") if path.suffix in (".mxl", ".xml", ".musicxml")):
        melodies = []
        try:
            for step, roughly in (("reading", False), ("sketching", True)):
                started = time.perf_counter()
                melodies.append(melody_of(read_score(path.read_bytes(), roughly=roughly)))
                counts[f"Milliseconds of {step}"] += round(1000 * (time.perf_counter() - started))
        except RefusedFile:
            counts["Sketches refused of scores that are read"] += len(melodies)
            continue
        lines, sketched_lines = ({line.pitches.tobytes() for line in each.lines} for each in melodies)
        read, sketched = map(alone, melodies)
        judged = filterfalse(is_too_short, copies(melodies[0], rng))  # the others are `too_short`, and never `clear`
        flagged = [copy for copy in judged if any(hit.flagged for hit in read.search(copy))]
        counts["Scores"] += 1
        counts["Sketches with all the score's lines"] += lines <= sketched_lines
        counts["Copies"] += len(flagged)
        counts["Copies that would not wait"] += sum(resembled(sketched, copy) is None for copy in flagged)
        counts["Invented tunes that would wait"] += resembled(sketched, read_melody(music.song(path.name))) is not None
    click.echo("| Figure | Count |\n|---|---|")
    for name, count in counts.items():
        click.echo(f"| {name} | {count:,} |")


if __name__ == "__main__":
    main()
