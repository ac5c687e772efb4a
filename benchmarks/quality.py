"""How often `scan` finds the source of a labelled query, and how often it flags anything else.

    python -m benchmarks.quality SET [--method bmm-det] [--routing none] [--limit 60]

SET holds `catalogue/`, `queries/<kind>/` and `truth.json`, which maps each kind to {query: [sources]}.
"""

import json
import statistics
import time
from pathlib import Path

import click

from melstream.files import read_folder
from melstream.scan import Method, Scanner
from melstream.search import Routing


def labelled_queries(root: Path) -> dict[str, dict[Path, set[str]]]:
    """For each kind, its queries and the file names of their sources."""
    kinds = json.loads((root / "truth.json").read_text())
    return {kind: {root / "queries" / kind / name: set(kinds[kind][name]) for name in kinds[kind]} for kind in kinds}


@click.command()
@click.argument("root", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--method", default="bmm", type=click.Choice(["bmm", "bmm-det"]))
@click.option("--routing", default="passage", type=click.Choice(["passage", "song", "none"]))
@click.option("--limit", type=int, help="Queries of each kind.")
def main(root: Path, method: Method, routing: Routing, limit: int | None) -> None:
    scanner = Scanner(read_folder(root / "catalogue", print), routing, method)
    print("| Set | Queries | First | Top 10 | Caught | Wrong | ms |\n|---|---|---|---|---|---|---|")
    for kind, queries in labelled_queries(root).items():
        outcomes, seconds = [], []
        for query, sources in list(queries.items())[:limit]:
            started = time.perf_counter()
            matches = scanner.scan(query).matches
            seconds.append(time.perf_counter() - started)
            ranked = [path.name for path in matches]
            flagged = {path.name for path, match in matches.items() if match.flagged}
            outcomes.append(
                [sources & set(ranked[:1]), sources & set(ranked[:10]), flagged & sources, flagged - sources]
            )
        shares = " | ".join(f"{statistics.mean(map(bool, column)):.3f}" for column in zip(*outcomes, strict=True))
        print(f"| {kind} | {len(outcomes)} | {shares} | {1000 * statistics.median(seconds):.1f} |", flush=True)


if __name__ == "__main__":
    main()
