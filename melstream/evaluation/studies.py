"""Runs the chosen studies on a folder of MIDI files."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path

import numpy as np

from melstream.evaluation.copies import LIFTED_NOTES, script_copies
from melstream.evaluation.corpus import read_families, read_songs, shuffled
from melstream.evaluation.detection import compare_methods, compare_switches
from melstream.evaluation.families import compare_clusterings, script_families
from melstream.evaluation.iris import iris_table
from melstream.evaluation.probing import compare_probing
from melstream.evaluation.report import Finding
from melstream.folders import find_midi_files
from melstream.melody import Melody
from melstream.search.catalogue import FEWEST_NOTES

FEWEST_SONGS = 2
MOST_NOTES = 2_000
"""Longer songs are left out, since BMM-Det and DTW are quadratic."""

_MOST_TRAINING_SONGS = 2_000

OnSkip = Callable[[Path, str], object]


@dataclass(frozen=True, slots=True)
class StudyPlan:
    folder: Path
    studies: Collection[str]
    """Any of methods, switches, families, probing, iris and museformer."""
    songs: int
    """How many songs are copied, and the most that are clustered into families."""
    seed: int
    training_steps: int
    families_file: Path | None = None


def run_studies(plan: StudyPlan, on_skip: OnSkip) -> Iterator[Finding]:
    """Each table and plot as soon as it is ready. Raises `ValueError` if the folder or the families file will not do.

    Every study draws from a generator of its own, so its results do not depend on which others are run.
    """
    on_skip = cache(on_skip)  # a file that two studies read is reported once
    paths = shuffled(find_midi_files(plan.folder), plan.seed)
    random = partial(np.random.default_rng, plan.seed)

    @cache
    def songs(most: int) -> list[Melody]:
        return list(_usable_songs(paths, most, LIFTED_NOTES, plan.folder, on_skip).values())

    # The inputs are checked before the first study starts.
    known_families = _read_known_families(plan, paths, on_skip)
    if {"methods", "switches"} & set(plan.studies):
        drawn = songs(2 * plan.songs)
        originals, strangers = drawn[: plan.songs], drawn[plan.songs :]
        copies = script_copies(originals, strangers, random())
        if "methods" in plan.studies:
            yield from compare_methods(originals, copies)
        if "switches" in plan.studies:
            yield from compare_switches(originals, copies)
    if "families" in plan.studies:
        members, families = known_families or script_families(songs(plan.songs), random())
        yield from compare_clusterings(members, families, "known" if known_families else "scripted")
    if "probing" in plan.studies:
        yield from compare_probing(songs(plan.songs), random())
    if "iris" in plan.studies:
        yield iris_table()
    if "museformer" in plan.studies:
        from melstream.evaluation.machine_written import compare_generators

        yield from compare_generators(songs(_MOST_TRAINING_SONGS), plan.training_steps, random())


def _read_known_families(plan: StudyPlan, paths: list[Path], on_skip: OnSkip) -> tuple[list[Melody], list[str]] | None:
    if plan.families_file is None:
        return None
    families = read_families(plan.families_file, plan.folder, paths)
    listed = [path for path in paths if path in families]
    members = _usable_songs(listed, plan.songs, FEWEST_NOTES, plan.families_file, on_skip)
    return list(members.values()), [families[path] for path in members]


def _usable_songs(paths: list[Path], most: int, fewest_notes: int, origin: Path, on_skip: OnSkip) -> dict[Path, Melody]:
    songs = dict(islice(read_songs(paths, range(fewest_notes, MOST_NOTES + 1), on_skip), most))
    if len(songs) < FEWEST_SONGS:
        raise ValueError(
            f"at least {FEWEST_SONGS} melodies of {fewest_notes} to {MOST_NOTES:,} notes are needed, "
            f"and {origin} has {len(songs)}"
        )
    return songs
