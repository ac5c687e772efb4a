"""How predictable a model finds music."""

from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from melstream.methods.museformer.model import Museformer
from melstream.methods.museformer.tokens import Grid, Tokens, windows


def token_losses(model: Museformer, tokens: Tokens) -> Tensor:
    """The negative natural log of the probability of every token but the first."""
    return torch.nn.functional.cross_entropy(
        model(tokens[None, :-1])[0], torch.from_numpy(tokens[1:]), reduction="none"
    )


@torch.inference_mode()
def surprise_bits(model: Museformer, tokens: Tokens) -> NDArray[np.float64]:
    """The surprise of every token but the first."""
    return token_losses(model, tokens).double().numpy() / np.log(2)


def perplexity(model: Museformer, grids: Iterable[Grid]) -> float:
    """Per token, over whole melodies or passages. Lower is more predictable.

    Give a passage alone, without its song: a hook is predictable from its own earlier repeats.
    """
    bits = [surprise_bits(model, tokens) for grid in grids for tokens in windows(grid)]
    if not bits:
        raise ValueError("there are no notes to score")
    return float(2 ** np.concatenate(bits).mean())
