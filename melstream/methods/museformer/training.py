"""Trains on random stretches of the songs, each transposed at random."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from melstream.methods.museformer.model import ModelSize, Museformer
from melstream.methods.museformer.scoring import token_losses
from melstream.methods.museformer.tokens import CONTEXT_BARS, Grid, Tokens, encode

_PEAK_LEARNING_RATE = 0.003
_WARM_UP_SHARE = 0.03
_MOST_SEMITONES = 3


def train(
    songs: Sequence[Grid], shape: ModelSize, steps: int, seed: int = 0, on_step: Callable[[], object] = lambda: None
) -> Museformer:
    """A model trained on one stretch of up to 48 bars a step. One seed gives both attentions the same stretches."""
    songs = [song for song in songs if song.shape[1]]
    if not songs or steps < 1:
        raise ValueError("training needs at least one song with notes, and at least one step")
    random = np.random.default_rng(seed)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = Museformer(shape)
    optimiser = torch.optim.AdamW(model.parameters(), _PEAK_LEARNING_RATE, betas=(0.9, 0.98), fused=True)
    for step in range(steps):
        warmed_up = min(1.0, (step + 1) / (_WARM_UP_SHARE * steps))
        optimiser.param_groups[0]["lr"] = _PEAK_LEARNING_RATE * warmed_up * (1 - step / steps)
        optimiser.zero_grad()
        token_losses(model, _draw_stretch(songs[random.integers(len(songs))], random)).mean().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        on_step()
    return model


def _draw_stretch(song: Grid, random: np.random.Generator) -> Tokens:
    moved = song.copy()
    moved[1] = (song[1] + random.integers(-_MOST_SEMITONES, _MOST_SEMITONES + 1)).clip(0, 127)
    sounding_bars = np.unique(song[0])
    first_bars = sounding_bars[sounding_bars <= max(sounding_bars[0], sounding_bars[-1] - CONTEXT_BARS + 1)]
    return encode(moved, int(random.choice(first_bars)))
