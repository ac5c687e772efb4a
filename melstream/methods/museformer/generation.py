"""Samples melodies from a model, token by token."""

from collections.abc import Sequence

import numpy as np
import torch

from melstream.methods.hook import STEPS_PER_BEAT
from melstream.methods.museformer.model import Memory, Museformer
from melstream.methods.museformer.tokens import (
    BAR,
    CONTEXT_BARS,
    CONTEXT_TOKENS,
    Grid,
    Tokens,
    allowed_next,
    bars_of,
    decode,
    encode,
)

TOP_K = 8
"""Each token is drawn from this many likeliest, as in the paper."""

BEATS_PER_BAR = 4
NO_PROMPT: Grid = np.zeros((4, 0), np.int64)

_BATCH = 8


def generate(model: Museformer, prompts: Sequence[Grid], bars: int = CONTEXT_BARS, seed: int = 0) -> list[Grid]:
    """One melody in 4/4 for each prompt, which it opens with. A very dense one stops early, at the model's context."""
    if not 1 <= bars <= CONTEXT_BARS:
        raise ValueError(f"the model writes 1 to {CONTEXT_BARS} bars")
    if any((prompt[2] >= BEATS_PER_BAR * STEPS_PER_BEAT).any() for prompt in prompts):
        raise ValueError(f"a prompt's bars may be {BEATS_PER_BAR} beats long at most")
    openings = [encode(prompt, bars=bars) for prompt in prompts]
    random = torch.Generator().manual_seed(seed)
    batches = (openings[first : first + _BATCH] for first in range(0, len(openings), _BATCH))
    return [grid for batch in batches for grid in _continue(model, batch, bars, random)]


@torch.inference_mode()
def _continue(model: Museformer, openings: list[Tokens], bars: int, random: torch.Generator) -> list[Grid]:
    tokens = np.full((len(openings), CONTEXT_TOKENS), BAR)
    for row, opening in zip(tokens, openings, strict=True):
        row[: len(opening)] = opening
    given, writing = np.array([len(opening) for opening in openings]), np.arange(len(openings))
    memory: Memory = {}
    for count in range(given.min(), CONTEXT_TOKENS):
        written = tokens[writing, :count]
        logits = model(written, memory)[:, -1]
        likeliest = logits.masked_fill(torch.from_numpy(~allowed_next(written, BEATS_PER_BAR)), -torch.inf).topk(TOP_K)
        drawn = likeliest.indices.gather(1, torch.multinomial(likeliest.values.softmax(1), 1, generator=random))
        tokens[writing, count] = np.where(count < given[writing], tokens[writing, count], drawn[:, 0].numpy())
        unfinished = bars_of(tokens[writing, : count + 1])[:, -1] < bars
        if not unfinished.any():
            break
        if not unfinished.all():
            writing = writing[unfinished]
            memory = {layer: kept[torch.from_numpy(unfinished)] for layer, kept in memory.items()}
    return [decode(row) for row in tokens]
