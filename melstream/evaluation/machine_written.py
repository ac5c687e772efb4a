"""Museformer against full attention, and what the search makes of the melodies that they write. Needs PyTorch."""

import time
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from melstream.evaluation.commonplace import compare_judges, phrases_of
from melstream.evaluation.copies import lift_passage
from melstream.evaluation.detectors import build_catalogue
from melstream.evaluation.report import Cell, Finding, Plot, Table
from melstream.melody import Melody, read_melody
from melstream.methods.hook import STEPS_PER_BEAT, notes_on_grid
from melstream.methods.museformer.generation import BEATS_PER_BAR, NO_PROMPT, generate
from melstream.methods.museformer.model import ModelSize, Museformer
from melstream.methods.museformer.scoring import perplexity
from melstream.methods.museformer.structure import MAX_LAG_BARS, similarity_by_lag, similarity_error
from melstream.methods.museformer.tokens import CONTEXT_BARS, Grid, opening, to_notes
from melstream.methods.museformer.training import train
from melstream.search import Catalogue
from melstream.tunes import Track, write_midi

HELD_OUT_EVERY = 5
PROMPT_BARS = 8
REGURGITATED_INTERVALS = 15

_MOST_WRITTEN = 96


def compare_generators(songs: Sequence[Melody], steps: int, random: Generator) -> Iterator[Finding]:
    """Trains both models on four songs in five, and keeps the fifth for measuring."""
    if len(songs) < 2 * HELD_OUT_EVERY:
        raise ValueError(f"the Museformer study needs at least {2 * HELD_OUT_EVERY} songs")
    held_out = songs[::HELD_OUT_EVERY]
    known = [song for number, song in enumerate(songs) if number % HELD_OUT_EVERY]
    known_grids, held_out_grids = ([notes_on_grid(song) for song in part] for part in (known, held_out))
    # Generated melodies have 48 bars, so real ones are compared over as many.
    real = [opening(grid, CONTEXT_BARS) for grid in known_grids]
    written = {"Held-out songs": [opening(grid, CONTEXT_BARS) for grid in held_out_grids]}
    rows: list[list[Cell]] = [
        ["Held-out songs", None, None, None, 100 * similarity_error(written["Held-out songs"], real)]
    ]
    models, seed, count = {}, int(random.integers(2**32)), min(len(known), _MOST_WRITTEN)
    for name, shape in (("Museformer", ModelSize()), ("Full attention", ModelSize(full_attention=True))):
        train(known_grids, shape, steps=1)  # the first step loads more of PyTorch
        started = time.process_time()
        models[name] = model = train(known_grids, shape, steps, seed)
        seconds, parameters = time.process_time() - started, sum(weights.numel() for weights in model.parameters())
        written[name] = generate(model, [NO_PROMPT] * count, seed=seed)
        error = 100 * similarity_error(written[name], real)
        rows.append([name, parameters, seconds, perplexity(model, held_out_grids), error])
    yield Table(
        "museformer",
        f"Museformer after {steps:,} steps on {len(known)} songs",
        f"Perplexity is per token, on {len(held_out)} held-out songs. Each model wrote {count} melodies of "
        f"{CONTEXT_BARS} bars. The held-out songs' similarity error shows how much of it is sampling noise.",
        ["Source", "Parameters", "Training CPU s", "Perplexity", "Similarity error, %"],
        rows,
    )
    lags = range(1, MAX_LAG_BARS + 1)
    corpora = {"Training songs": real} | {name: written[name] for name in models}
    curves = {name: (lags, similarity_by_lag(grids).tolist()) for name, grids in corpora.items()}
    yield Plot("bar_similarity", "How bars repeat", "Bars apart", "Mean similarity", curves)
    yield _check_uploads(known, held_out, models["Museformer"], written["Museformer"], random)
    yield compare_judges(models, known, held_out, random)


def _check_uploads(
    known: Sequence[Melody], held_out: Sequence[Melody], model: Museformer, written: Sequence[Grid], random: Generator
) -> Table:
    catalogue, free = build_catalogue(known), _as_uploads(written)
    prompts = [opening(notes_on_grid(song), PROMPT_BARS) for song in known[: len(written)]]
    prompts = [prompt for prompt in prompts if (prompt[2] < BEATS_PER_BAR * STEPS_PER_BEAT).all()]
    continued = generate(model, prompts, seed=int(random.integers(2**32)))
    sources_of: dict[bytes, set[int]] = {}
    for number, song in enumerate(known):
        for phrase in phrases_of(song, REGURGITATED_INTERVALS):
            # A repeated note or a trill is nobody's.
            if len(set(phrase)) > 3:
                sources_of.setdefault(phrase, set()).add(number)
    uploads = {
        "Held-out songs, by people": held_out,
        "Written freely": free,
        f"Continuations of {PROMPT_BARS} bars, without them": _as_uploads(
            [g[:, g[0] >= PROMPT_BARS] for g in continued]
        ),
        "Written freely, with 32 known notes put in": [
            lift_passage(source, host, random) for source, host in zip(known, free, strict=False)
        ],
    }
    return Table(
        "machine_written",
        "Machine-written uploads against the training songs",
        f"An upload regurgitates if it has {REGURGITATED_INTERVALS} intervals in a row of a training song, at least "
        "four of them different. It is caught if that song is flagged.",
        ["Uploads", "Count", "Flagged", "Regurgitating", "Of those, caught"],
        [[name, len(melodies), *_count_flags(catalogue, sources_of, melodies)] for name, melodies in uploads.items()],
    )


def _count_flags(catalogue: Catalogue, sources_of: dict[bytes, set[int]], uploads: Sequence[Melody]) -> list[int]:
    counts = np.zeros(3, np.int64)
    for upload in uploads:
        flagged = {hit.number for hit in catalogue.search(upload) if hit.flagged}
        sources = {
            source for phrase in phrases_of(upload, REGURGITATED_INTERVALS) for source in sources_of.get(phrase, ())
        }
        counts += [bool(flagged), bool(sources), bool(flagged & sources)]
    return counts.tolist()


def _as_uploads(grids: Sequence[Grid]) -> list[Melody]:
    return [read_melody(write_midi([Track(to_notes(grid))])) for grid in grids if grid.size]
