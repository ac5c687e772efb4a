"""A labelled folder: `catalogue/`, `queries/<kind>/`, and `truth.json`, which maps each kind to {query: [sources]}."""

import json
import statistics
import time
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from melstream.folders import find_midi_files
from melstream.scan import Scanner

FITTED_SHARE = 0.6


@dataclass(frozen=True, slots=True)
class Labelled:
    works: list[Path]
    queries: Mapping[str, Mapping[Path, set[str]]]
    """For each kind, its queries and the file names of their sources. An unrelated query has none."""

    @classmethod
    def read(cls, folder: Path) -> "Labelled":
        kinds = json.loads((folder / "truth.json").read_bytes())
        queries = {
            kind: {folder / "queries" / kind / name: set(sources) for name, sources in cases.items()}
            for kind, cases in kinds.items()
        }
        return cls(list(find_midi_files(folder / "catalogue")), queries)

    def cases(self) -> Iterator[tuple[Path, set[str]]]:
        for cases in self.queries.values():
            yield from cases.items()

    def split(self) -> tuple["Labelled", "Labelled"]:
        """The songs to fit to, and the others. Those are still searched for among all the works.

        A song is a query with its sources, so no version of a song that is held out is ever fitted to.
        """
        parents: dict[str, str] = {}

        def song(name: str) -> str:
            while name in parents:
                name = parents[name]
            return name

        for _, sources in self.cases():
            first, *others = sorted(set(map(song, sources))) or [""]
            parents |= dict.fromkeys(others, first)

        def is_fitted(name: str) -> bool:
            return zlib.crc32(song(name).encode(errors="replace")) < FITTED_SHARE * 2**32

        def part(fitted: bool) -> dict[str, dict[Path, set[str]]]:
            return {
                kind: {path: found for path, found in cases.items() if is_fitted(min(found or [path.name])) == fitted}
                for kind, cases in self.queries.items()
            }

        fitted_works = [path for path in self.works if is_fitted(path.name)]
        return Labelled(fitted_works, part(True)), Labelled(self.works, part(False))


def quality_table(scanner: Scanner, labelled: Labelled, limit: int | None = None) -> Iterator[str]:
    """The lines of a Markdown table: how often the source is found, and how often anything else is flagged."""
    yield "| Set | Queries | First | Top 10 | Caught | Wrong | ms |\n|---|---|---|---|---|---|---|"
    for kind, queries in labelled.queries.items():
        outcomes, seconds = [], []
        for query, sources in list(queries.items())[:limit]:
            started = time.process_time()
            matches = scanner.scan(query).matches
            seconds.append(time.process_time() - started)
            ranked = [path.name for path in matches]
            flagged = {path.name for path, match in matches.items() if match.flagged}
            outcomes.append(
                [sources & set(ranked[:1]), sources & set(ranked[:10]), flagged & sources, flagged - sources]
            )
        if outcomes:
            shares = " | ".join(f"{statistics.mean(map(bool, column)):.3f}" for column in zip(*outcomes, strict=True))
            yield f"| {kind} | {len(outcomes)} | {shares} | {1000 * statistics.median(seconds):.1f} |"
