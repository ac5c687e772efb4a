"""The parts of Museformer that need no PyTorch. The model's own tests are in `with_pytorch`."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from melstream.melody import read_melody
from melstream.methods.hook import notes_on_grid
from melstream.methods.museformer import tokens
from melstream.methods.museformer.masks import aggregation_mask, summarisation_mask
from melstream.methods.museformer.structure import similarity_by_lag, similarity_error
from melstream.tunes import TUNES
from tests import music

BARS = st.lists(st.integers(1, 4), min_size=1, max_size=40).map(lambda sizes: np.repeat(range(len(sizes)), sizes))
RELATED = {1, 2, 4, 8, 12, 16, 24, 32}


def one_note_a_bar(pitches):
    return np.array([range(len(pitches)), pitches, [0] * len(pitches), [4] * len(pitches)])


@given(BARS)
def test_no_token_sees_the_future_directly_or_through_a_summary(bars):
    count = len(bars)
    mask, summarised = aggregation_mask(bars), summarisation_mask(bars)[:, :count]
    assert not np.triu(mask[:, :count] | mask[:, count:] @ summarised, 1).any()


@given(BARS)
def test_a_token_sees_related_bars_in_detail_and_only_the_summaries_of_masked_bars(bars):
    for token, row in enumerate(aggregation_mask(bars).tolist()):
        own = bars[token]
        music_seen = [(bar == own and other <= token) or own - bar in RELATED for other, bar in enumerate(bars)]
        summaries_seen = [bar < own and own - bar not in RELATED for bar in range(bars[-1] + 1)]
        assert row == music_seen + summaries_seen


@given(BARS)
def test_a_summary_sees_its_own_bar_and_itself(bars):
    for bar, row in enumerate(summarisation_mask(bars)):
        assert np.flatnonzero(row).tolist() == [*np.flatnonzero(bars == bar), len(bars) + bar]


def test_the_last_rows_of_a_batch_are_those_of_each_sequence():
    batch = np.array([[0, 0, 1, 2, 3, 3], [0, 1, 2, 3, 3, 3]])
    assert aggregation_mask(batch, 4).tolist() == [aggregation_mask(bars)[4:].tolist() for bars in batch]


def test_a_tune_survives_tokens_and_midi():
    grid = notes_on_grid(read_melody(TUNES["ode-to-joy"].to_midi()))
    notes = tokens.to_notes(tokens.decode(tokens.encode(grid)))
    assert notes_on_grid(read_melody(music.midi(notes))).tolist() == grid.tolist()


def test_windows_hold_every_note_of_a_long_melody_with_silences():
    grid = one_note_a_bar(np.arange(120))[:, np.r_[5:30, 33:40, 110:120]]
    decoded = np.hstack([tokens.decode(window) for window in tokens.windows(grid)])
    assert decoded[1].tolist() == grid[1].tolist()


def test_the_grammar_allows_a_real_tune_but_no_note_out_of_order():
    written = tokens.encode(notes_on_grid(read_melody(TUNES["ode-to-joy"].to_midi())))
    assert all(tokens.allowed_next(written[None, :end], 4)[0, written[end]] for end in range(1, len(written)))
    after_first_note = tokens.allowed_next(written[None, :4], 4)[0]
    assert np.flatnonzero(after_first_note).tolist() == [tokens.BAR, *tokens.POSITIONS[1:16]]


def test_similarity_error_measures_the_difference_in_how_bars_repeat():
    every_fourth, never = one_note_a_bar(np.resize([60, 62, 64, 65], 48)), one_note_a_bar(np.arange(48))
    assert similarity_by_lag([every_fourth]).tolist() == [0, 0, 0, 1] * 10
    assert similarity_error([never], [every_fourth]) == pytest.approx(0.25)
    assert similarity_error([every_fourth], [every_fourth]) == 0


def test_what_the_monitor_imports_loads_no_heavy_library():
    modules = ", ".join(
        f"melstream.methods.{name}" for name in ("bmm_det", "elbow", "hook", "song_clusters", "spectral")
    )
    code = f"import sys, {modules}; print(*{{'torch', 'sklearn', 'matplotlib', 'scipy.sparse'}} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
