"""Times the reading of each format on a small and a large file: `python -m benchmarks.formats [FILE...]`.

With no files, the scores are real ones from the corpus that comes with music21, and the MIDI is generated.
"""

import time
from importlib.metadata import distribution
from pathlib import Path

import click

from melstream.formats import read_score
from melstream.identifying import music_entries, open_zip
from tests import music
from tests.midi.writing import play, smf
from tests.notation.writing import zipped

RUNS = 3


def samples() -> dict[str, bytes]:
    corpus = Path(str(distribution("music21").locate_file("music21/corpus")))

    def unzipped(name: str) -> bytes:
        archive = open_zip((corpus / name).read_bytes())
        return archive.read(music_entries(archive)[0])

    def band(notes: int) -> bytes:
        return smf(*(play(music.melody(channel, notes), channel) for channel in range(8)))

    reel = (corpus / "ryansMammoth/AcaciaReel.abc").read_bytes()
    header, key, bars = reel.partition(b"\nK:")
    key_name, _, bars = bars.partition(b"\n")
    return {
        "MIDI, one tune": music.song(1),
        "MIDI, eight long parts": band(10_000),
        "MusicXML, a chorale": unzipped("bach/bwv66.6.mxl"),
        "MusicXML, a movement of a quartet": unzipped("beethoven/opus18no1/movement1.mxl"),
        "MXL, a chorale": (corpus / "bach/bwv66.6.mxl").read_bytes(),
        "MXL, a whole quartet": (corpus / "beethoven/opus132.mxl").read_bytes(),
        "ABC, a reel": reel,
        "ABC, that reel 100 times as one tune": header + key + key_name + (b"\n" + bars.strip()) * 100,
        "ABC, a book of folk songs": (corpus / "essenFolksong/ballad10.abc").read_bytes(),
        "Zip, 10 MIDI loops": zipped({f"{seed}.mid": music.song(seed, 32) for seed in range(10)}),
        "Zip, 2,000 MIDI loops": zipped({f"{seed}.mid": music.song(seed, 32) for seed in range(2000)}),
    }


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(files: tuple[Path, ...]) -> None:
    """Prints the best of three runs by the clock, since sheet music is parsed in other processes."""
    click.echo("| File | Bytes | Notes | ms |\n|---|---|---|---|")
    for name, data in ({str(file): file.read_bytes() for file in files} or samples()).items():
        times = []
        for _ in range(RUNS):
            start = time.perf_counter()
            score = read_score(data)
            times.append(time.perf_counter() - start)
        milliseconds = float(f"{min(times) * 1000:.2g}")
        click.echo(f"| {name} | {len(data):,} | {len(score.notes):,} | {milliseconds:,g} |")


if __name__ == "__main__":
    main()
