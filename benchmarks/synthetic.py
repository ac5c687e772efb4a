"""Invents any number of works whose statistics resemble those of a folder of real ones.

    python -m benchmarks.synthetic check FOLDER
    python -m benchmarks.synthetic write FOLDER OUTPUT --count 1000

The real lines are sorted into a few styles, each with a second-order Markov chain over pitch within the key and
another over rhythm. A third chain gives the chords of an arrangement, one a second. A new work takes from a real one
only its plan: its lines, their styles, registers and lengths, and which notes and chords repeat earlier ones.
"""

import itertools
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from benchmarks.chords import CHORD_TOKENS, accompanied, chord_tokens
from melstream.compiling import kernel
from melstream.files import read_folder
from melstream.melody import Line, Melody, Timeline
from melstream.tunes import Track, write_midi
from tests.music import notes_of

Tokens = NDArray[np.int64]

PITCH_TOKENS = 48
GAPS_BEATS = np.array([1 / 8, 1 / 6, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 1, 5 / 4, 3 / 2, 2, 5 / 2, 3, 4, 6, 8])
STYLES = 12
SHORTEST_REPEAT_NOTES = 4
BACK_OFF_COUNT = 6.0
"""A context seen only a few times leans on the first-order chain, or it would replay the one work it came from."""

_IN_KEY = np.isin((np.arange(12) - np.arange(12)[:, None]) % 12, [0, 2, 4, 5, 7, 9, 11]).astype(np.int64)


@dataclass(frozen=True, slots=True)
class LinePlan:
    style: int
    salience: float
    lowest_c: int
    """The pitch of token 0 in the key of C."""
    repeats: Tokens
    """For each note, the earlier note that it repeats, or -1."""


@dataclass(frozen=True, slots=True)
class WorkPlan:
    lines: Sequence[LinePlan]
    chord_repeats: Tokens
    """Empty for a work that plays one note at a time."""


@dataclass(frozen=True, slots=True)
class Composer:
    plans: Sequence[WorkPlan]
    pitch_chains: NDArray[np.float64]
    """Cumulative probabilities, indexed by style, the last two tokens and the next. The last context is the start."""
    gap_chains: NDArray[np.float64]
    chord_chain: NDArray[np.float64]

    @classmethod
    def from_folder(cls, folder: Path) -> "Composer":
        return cls.from_melodies(list(read_folder(folder, print).values()))

    @classmethod
    def from_melodies(cls, melodies: Sequence[Melody]) -> "Composer":
        lines = [line for melody in melodies for line in melody.lines]
        pitches, gaps = [_pitch_tokens(line) for line in lines], [_gap_tokens(line) for line in lines]
        styles = _find_styles(pitches, gaps)
        plans = (
            LinePlan(style, line.salience, _lowest_c(line), _find_repeats(line.pitches.tobytes()))
            for style, line in zip(styles, lines, strict=True)
        )
        chords = [chord_tokens(melody) for melody in melodies]
        progressions = [tokens for tokens in chords if len(tokens)] or [np.zeros(1, np.int64)]
        return cls(
            [
                WorkPlan(list(itertools.islice(plans, len(melody.lines))), _find_repeats(bytes(tokens.tolist())))
                for melody, tokens in zip(melodies, chords, strict=True)
            ],
            _fit_chains(pitches, styles, PITCH_TOKENS),
            _fit_chains(gaps, styles, len(GAPS_BEATS)),
            _fit_chains(progressions, [0] * len(progressions), CHORD_TOKENS)[0],
        )

    def works(self, count: int, seed: int = 0) -> Iterator[Melody]:
        """New works. The same seed gives the same works, and a larger count only adds to them."""
        rng, timeline = np.random.default_rng(seed), Timeline()
        for _ in range(count):
            plan, key = self.plans[int(rng.random() * len(self.plans))], int(rng.random() * 12) - 6
            melody = Melody.of_lines([self._line(line, key, rng) for line in plan.lines], timeline)
            chords = _walk(self.chord_chain, plan.chord_repeats, rng.random(len(plan.chord_repeats)))
            yield accompanied(melody, chords, key) if len(chords) else melody

    def _line(self, plan: LinePlan, key: int, rng: np.random.Generator) -> Line:
        count = len(plan.repeats)
        pitches = _walk(self.pitch_chains[plan.style], plan.repeats, rng.random(count))
        gaps = GAPS_BEATS[_walk(self.gap_chains[plan.style], plan.repeats, rng.random(count))]
        return Line(
            pitches=(pitches + (plan.lowest_c + key)).astype(np.uint8),
            onsets_beats=gaps.cumsum() - gaps,
            durations_beats=gaps.astype(np.float32),
            velocities=np.full(count, 90, np.uint8),
            part="synthetic",
            salience=plan.salience,
        )


def to_midi(melody: Melody) -> bytes:
    """A file with one track for each line."""
    return write_midi(Track(notes_of(line), channel) for channel, line in zip(itertools.cycle(range(9)), melody.lines))


def _pitch_tokens(line: Line) -> Tokens:
    """Semitones above a low tonic of the major scale that fits best."""
    pitches = line.pitches.astype(np.int64)
    pitches -= (_IN_KEY @ np.bincount(pitches % 12, minlength=12)).argmax()
    pitches -= 12 * round((pitches.mean() - PITCH_TOKENS / 2) / 12)
    return np.where((pitches >= 0) & (pitches < PITCH_TOKENS), pitches, pitches % 12 + 12)


def _lowest_c(line: Line) -> int:
    return 12 * min(max(round((line.pitches.mean() - PITCH_TOKENS / 2) / 12), 1), 6)


def _gap_tokens(line: Line) -> Tokens:
    gaps = np.diff(line.onsets_beats, append=line.onsets_beats[-1] + line.durations_beats[-1])
    return np.sqrt(GAPS_BEATS[1:] * GAPS_BEATS[:-1]).searchsorted(gaps)


def _find_styles(pitches: list[Tokens], gaps: list[Tokens]) -> list[int]:
    histograms = [
        np.r_[np.bincount(abs(np.diff(pitch)).clip(0, 8), minlength=9), np.bincount(gap, minlength=len(GAPS_BEATS))]
        / len(pitch)
        for pitch, gap in zip(pitches, gaps, strict=True)
    ]
    return KMeans(min(STYLES, len(pitches)), n_init=1, random_state=0).fit_predict(np.sqrt(histograms)).tolist()


def _find_repeats(pitches: bytes) -> Tokens:
    repeats = np.full(len(pitches), -1)
    index = 1
    while index + SHORTEST_REPEAT_NOTES <= len(pitches):
        length, source = SHORTEST_REPEAT_NOTES - 1, -1
        while index + length < len(pitches):
            found = pitches.find(pitches[index : index + length + 1], max(source, 0), index + length)
            if found < 0:
                break
            length, source = length + 1, found
        if source >= 0:
            repeats[index : index + length] = np.arange(source, source + length)
        index += length if source >= 0 else 1
    return repeats


def _fit_chains(sequences: list[Tokens], styles: list[int], size: int) -> NDArray[np.float64]:
    counts = np.zeros((max(styles) + 1, size + 1, size + 1, size))
    for tokens, style in zip(sequences, styles, strict=True):
        padded = np.r_[size, size, tokens]
        # Long works weigh less for each note, so that their own repeats do not count as a style.
        np.add.at(counts[style], (padded[:-2], padded[1:-1], tokens), min(1.0, 50 / len(tokens)))
    overall = counts.sum((0, 1, 2))
    first_order = counts.sum(1, keepdims=True) + 0.1 * overall / overall.sum()
    counts += BACK_OFF_COUNT * first_order / first_order.sum(-1, keepdims=True)
    cumulative = counts.cumsum(-1)
    return cumulative / cumulative[..., -1:]


@kernel
def _walk(chain: NDArray[np.float64], repeats: Tokens, draws: NDArray[np.float64]) -> Tokens:
    tokens = np.zeros(len(repeats), np.int64)
    before = last = len(chain) - 1
    for index in range(len(tokens)):
        if repeats[index] >= 0:
            tokens[index] = tokens[repeats[index]]
        else:
            while chain[before, last, tokens[index]] <= draws[index]:
                tokens[index] += 1
        before, last = last, tokens[index]
    return tokens


def measure(melodies: Iterable[Melody], others: Iterable[Melody] | None = None) -> dict[str, float]:
    """Statistics of the lead lines. Runs count as shared with another of them or, if given, with one of `others`."""
    leads = [melody.lines[0] for melody in melodies]
    steps = abs(np.concatenate([np.diff(line.pitches.astype(int)) for line in leads]))
    ratios = np.concatenate([np.diff(_gap_tokens(line)) for line in leads])
    figures = {
        "mean notes": np.mean([len(line) for line in leads]),
        "median notes": np.median([len(line) for line in leads]),
        "repeated notes": np.mean(steps == 0),
        "steps": np.mean((steps == 1) | (steps == 2)),
        "leaps over a fifth": np.mean(steps > 7),
        "notes as long as the last": np.mean(ratios == 0),
        "notes in key": np.mean([_IN_KEY[0, _pitch_tokens(line) % 12].mean() for line in leads]),
        "notes in a repeated phrase": np.mean([np.mean(_find_repeats(line.pitches.tobytes()) >= 0) for line in leads]),
    }
    for notes in (6, 8, 12, 16, 24):
        runs = [_runs(line, notes) for line in leads]
        pool = runs if others is None else [_runs(melody.lines[0], notes) for melody in others]
        holders = Counter(itertools.chain.from_iterable(pool))
        shared = sum(holders[run] > (others is None) for own in runs for run in own)
        figures[f"runs of {notes} notes shared"] = shared / sum(map(len, runs))
    return {name: float(value) for name, value in figures.items()}


def _runs(line: Line, notes: int) -> set[bytes]:
    intervals = np.diff(line.pitches)
    return set(map(bytes, sliding_window_view(intervals, notes - 1))) if len(line) >= notes else set()


_FOLDER = click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@_FOLDER
def check(folder: Path) -> None:
    """Print the statistics of the real works beside those of as many invented ones."""
    real = list(read_folder(folder, print).values())
    composer = Composer.from_melodies(real)
    started = time.process_time()
    invented = list(composer.works(len(real)))
    click.echo(f"{len(real) / (time.process_time() - started):,.0f} works a second")
    columns = measure(real), measure(invented), measure(invented, real)
    click.echo(f"{'':28}{'real':>10}{'invented':>10}{'with real':>10}")
    for name in columns[0]:
        click.echo(f"{name:28}" + "".join(f"{column[name]:10.4f}" for column in columns[: 2 + ("shared" in name)]))


@main.command()
@_FOLDER
@click.argument("output", type=click.Path(file_okay=False, path_type=Path))
@click.option("--count", default=1000, show_default=True)
@click.option("--seed", default=0, show_default=True)
def write(folder: Path, output: Path, count: int, seed: int) -> None:
    """Write invented works as MIDI files."""
    output.mkdir(parents=True, exist_ok=True)
    for number, melody in enumerate(Composer.from_folder(folder).works(count, seed)):
        (output / f"synthetic-{seed}-{number:07}.mid").write_bytes(to_midi(melody))


if __name__ == "__main__":
    main()
