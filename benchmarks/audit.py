"""How many of the pairs that `audit` lists are one song, and how many of the pairs that are one song it lists.

    python -m benchmarks.audit SET [FOLDER...]

SET holds `songs.csv`, with the columns `song` and `file`, and the folders, which are audited together. The songs are
split in two halves by a checksum of their names. The audit's one threshold was chosen on the first.
"""

import csv
import time
import zlib
from collections import Counter
from pathlib import Path

import click

from melstream.audit import audit
from melstream.files import read_folder

FOLDERS = ("catalogue", "queries/covers", "queries/resaves")


@click.command()
@click.argument("root", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("folders", nargs=-1)
def main(root: Path, folders: tuple[str, ...]) -> None:
    with (root / "songs.csv").open(encoding="utf-8") as sheet:
        songs = {root / row["file"]: row["song"] for row in csv.DictReader(sheet)}
    started = time.process_time()
    works = {path: melody for each in folders or FOLDERS for path, melody in read_folder(root / each, print).items()}
    pairs = [(songs[pair.query], songs[pair.work]) for pair in audit(works)]
    print(f"{len(works):,} works, {len(pairs):,} pairs, {time.process_time() - started:.0f} s of CPU time\n")
    sizes = Counter(songs[path] for path in works)
    print("| Songs | True pairs | Precision | Recall |\n|---|---|---|---|")
    for name, halves in (("First half", {0}), ("Second half", {1}), ("All", {0, 1})):
        chosen = {song for song in sizes if zlib.crc32(song.encode()) % 2 in halves}
        true = sum(sizes[song] * (sizes[song] - 1) // 2 for song in chosen)
        # A wrong pair with a song in each half counts half in each.
        listed = sum((one in chosen) + (other in chosen) for one, other in pairs) / 2
        right = sum(one == other and one in chosen for one, other in pairs)
        print(f"| {name} | {true:,} | {right / listed:.3f} | {right / true:.3f} |")


if __name__ == "__main__":
    main()
