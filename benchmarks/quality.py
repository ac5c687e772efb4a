"""How often `scan` finds the source of a labelled query, and how often it flags anything else.

    python -m benchmarks.quality SET [--method bmm-det] [--routing none] [--limit 60]

SET holds `catalogue/`, `queries/<kind>/` and `truth.json`, which maps each kind to {query: [sources]}.
"""

from pathlib import Path

import click

from melstream.files import read_folder
from melstream.fitting.labelled import Labelled, quality_table
from melstream.scan import Method, Scanner
from melstream.search import Routing


@click.command()
@click.argument("root", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--method", default="bmm", type=click.Choice(["bmm", "bmm-det"]))
@click.option("--routing", default="passage", type=click.Choice(["passage", "song", "none"]))
@click.option("--limit", type=int, help="Queries of each kind.")
def main(root: Path, method: Method, routing: Routing, limit: int | None) -> None:
    scanner = Scanner(read_folder(root / "catalogue", print), routing, method)
    for line in quality_table(scanner, Labelled.read(root), limit):
        print(line, flush=True)


if __name__ == "__main__":
    main()
