"""The network, with Museformer's fine- and coarse-grained attention or, for comparison, full causal attention."""

import zipfile
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from melstream.errors import UnknownFormat
from melstream.methods.museformer.masks import aggregation_mask, summarisation_mask
from melstream.methods.museformer.tokens import CONTEXT_BARS, POSITIONS, VOCABULARY, Tokens, bars_of, positions_of

FORMAT_VERSION = 1

Memory = dict[int, Tensor]
"""Each layer's keys and values for the tokens already read."""


@dataclass(frozen=True, slots=True)
class ModelSize:
    """The paper's model has 4 layers of width 512 and 8 heads. This one trains in minutes on one core."""

    layers: int = 2
    width: int = 64
    heads: int = 4
    full_attention: bool = False


class Museformer(nn.Module):
    """Gives the logits of the token that follows each token."""

    def __init__(self, shape: ModelSize) -> None:
        super().__init__()
        self.shape = shape
        self.tokens = nn.Embedding(VOCABULARY + 1, shape.width)  # the last entry is the summary token
        self.bars = nn.Embedding(CONTEXT_BARS, shape.width)
        self.positions = nn.Embedding(POSITIONS.stop, shape.width)
        self.layers = nn.ModuleList(_Layer(shape) for _ in range(shape.layers))
        self.output = nn.Sequential(nn.LayerNorm(shape.width), nn.Linear(shape.width, VOCABULARY))
        for embedding in (self.tokens, self.bars, self.positions):
            nn.init.normal_(embedding.weight, std=0.1)

    def forward(self, tokens: Tokens, memory: Memory | None = None) -> Tensor:
        """From (sequences, tokens) to (sequences, tokens, vocabulary). Each sequence opens with BAR.

        With a `memory`, which is kept up to date, only the tokens that it has not read get logits.
        """
        first = memory[0].shape[1] if memory else 0
        bars = np.minimum(bars_of(tokens), CONTEXT_BARS - 1)
        music = sum(
            embedding(torch.from_numpy(values[:, first:]))
            for embedding, values in ((self.tokens, tokens), (self.bars, bars), (self.positions, positions_of(tokens)))
        )
        if self.shape.full_attention:
            summaries = None
            masks = [np.tri(tokens.shape[1] - first, tokens.shape[1], first, bool)[None]]
        else:
            summaries = (self.tokens.weight[VOCABULARY] + self.bars.weight[: bars.max() + 1]).expand(
                len(tokens), -1, -1
            )
            masks = [aggregation_mask(bars, first), summarisation_mask(bars)]
        biases = [torch.where(torch.from_numpy(mask[:, None]), 0.0, -torch.inf) for mask in masks]
        memory = {} if memory is None else memory
        for number, layer in enumerate(self.layers):
            music, summaries, memory[number] = layer(music, summaries, memory.get(number), biases)
        return self.output(music)

    def save(self, path: Path) -> None:
        """Write plain arrays; nothing is pickled."""
        weights = {name: values.numpy() for name, values in self.state_dict().items()}
        shape = {f"shape_{name}": value for name, value in asdict(self.shape).items()}
        with path.open("wb") as file:
            np.savez(file, format_version=FORMAT_VERSION, **shape, **weights)

    @classmethod
    def load(cls, path: Path) -> "Museformer":
        """The inverse of `save`. Raises `UnknownFormat` for any other file."""
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
                if arrays["format_version"] != FORMAT_VERSION:
                    raise ValueError("another format version")
                model = cls(ModelSize(*(arrays[f"shape_{field.name}"].item() for field in fields(ModelSize))))
                model.load_state_dict({name: torch.from_numpy(arrays[name]) for name in model.state_dict()})
        except (KeyError, RuntimeError, ValueError, zipfile.BadZipFile) as error:
            raise UnknownFormat(f"{path} is not a Museformer model in format {FORMAT_VERSION}") from error
        return model


class _Layer(nn.Module):
    def __init__(self, shape: ModelSize) -> None:
        super().__init__()
        width, self.heads = shape.width, shape.heads
        self.norm = nn.LayerNorm(width)
        self.queries, self.keys_and_values = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.merge = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        if not shape.full_attention:
            self.fresh_keys_and_values = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width))

    def forward(
        self, music: Tensor, summaries: Tensor | None, remembered: Tensor | None, biases: list[Tensor]
    ) -> tuple[Tensor, Tensor | None, Tensor]:
        normed = self.norm(music)
        visible = self.keys_and_values(normed)
        visible = remembered = visible if remembered is None else torch.cat((remembered, visible), dim=1)
        if summaries is not None:
            normed_summaries = self.norm(summaries)
            own = torch.cat((remembered, self.keys_and_values(normed_summaries)), dim=1)
            summaries = summaries + self._attend(normed_summaries, own, biases[1])
            visible = torch.cat((remembered, self.fresh_keys_and_values(summaries)), dim=1)
            summaries = summaries + self.feed_forward(summaries)
        music = music + self._attend(normed, visible, biases[0])
        return music + self.feed_forward(music), summaries, remembered

    def _attend(self, normed: Tensor, keys_and_values: Tensor, bias: Tensor) -> Tensor:
        queries, keys, values = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in (self.queries(normed), *keys_and_values.chunk(2, dim=2))
        )
        attended = nn.functional.scaled_dot_product_attention(queries, keys, values, bias)
        return self.merge(attended.transpose(1, 2).flatten(2))
