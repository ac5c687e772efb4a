"""PyTorch is an extra, so its tests run only when they are named: `pytest tests/methods/with_pytorch`."""

import pytest

from tests import music

collect_ignore = ["with_pytorch"]


@pytest.fixture(scope="session")
def folder_of_songs(tmp_path_factory):
    """Twelve unrelated songs, a file that is not MIDI, and a song of five notes."""
    folder = tmp_path_factory.mktemp("songs")
    for seed in range(12):
        (folder / f"song {seed}.mid").write_bytes(music.song(seed, 90))
    (folder / "broken.mid").write_text("not music")
    (folder / "jingle.mid").write_bytes(music.song(99, 5))
    return folder
