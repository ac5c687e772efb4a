"""What `evaluate` and `museformer` share."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

DEFAULT_STEPS = 5_000


def require_pytorch() -> None:
    """Import PyTorch, on one thread: the model is too small to gain from more."""
    try:
        import torch
    except ModuleNotFoundError as error:
        raise click.ClickException(
            "Museformer needs PyTorch: in melstream's folder, pip install '.[museformer]'"
        ) from error
    torch.set_num_threads(1)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """The library raises `ValueError` for input it cannot use, with a message meant for the user."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise click.ClickException(str(error)) from error
