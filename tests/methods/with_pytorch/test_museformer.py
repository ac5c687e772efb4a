import json

import numpy as np
import pytest
import torch

from melstream.errors import UnknownFormat
from melstream.melody import read_melody
from melstream.methods.hook import notes_on_grid
from melstream.methods.museformer import tokens
from melstream.methods.museformer.generation import NO_PROMPT, generate
from melstream.methods.museformer.model import ModelSize, Museformer
from melstream.methods.museformer.scoring import perplexity
from melstream.methods.museformer.training import train
from melstream.tunes import TUNES
from tests import music
from tests.harness.commands import run

ODE = notes_on_grid(read_melody(TUNES["ode-to-joy"].to_midi()))
WRITTEN = tokens.encode(ODE)
BARS = tokens.bars_of(WRITTEN)
SHAPES = [ModelSize(), ModelSize(full_attention=True)]

torch.set_num_threads(1)


def untrained(shape):
    torch.manual_seed(0)
    return Museformer(shape).requires_grad_(False)


def logits_changed(model, bar):
    """Whether each token's logits move when the pitches of one bar are raised."""
    changed = WRITTEN + (tokens.is_pitch(WRITTEN) & (bar == BARS))
    return (model(changed[None]) != model(WRITTEN[None])).any(dim=2)[0].numpy()


@pytest.fixture(scope="module")
def trained():
    return train([ODE], ModelSize(), steps=200)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("bar", [0, 5, 15])
def test_no_token_sees_the_future(shape, bar):
    first_changed = np.flatnonzero(tokens.is_pitch(WRITTEN) & (bar == BARS))[0]
    assert logits_changed(untrained(shape), bar).tolist() == (np.arange(len(WRITTEN)) >= first_changed).tolist()


def test_a_masked_bar_is_seen_only_through_its_summary():
    model = untrained(ModelSize(layers=1))
    assert set(BARS[logits_changed(model, 0)]) == set(range(16))
    model.layers[0].fresh_keys_and_values[1].weight.zero_()
    assert set(BARS[logits_changed(model, 0)]) == {0, 1, 2, 4, 8, 12}


@pytest.mark.parametrize("shape", SHAPES)
def test_reading_token_by_token_gives_the_same_logits(shape):
    model, memory = untrained(shape), {}
    batch = np.array([WRITTEN[:120], tokens.encode(ODE, first_bar=2)[:120]])
    stepwise = torch.cat([model(batch[:, :count], memory) for count in range(10, 121)], dim=1)
    torch.testing.assert_close(stepwise, torch.cat([model(row[None]) for row in batch]))


def test_training_makes_its_song_predictable_and_not_another(trained):
    other = notes_on_grid(read_melody(music.song(1)))
    assert perplexity(trained, [ODE]) < 2 < 10 < perplexity(trained, [other])


def test_generation_is_seeded_keeps_its_prompt_and_fills_its_bars(trained):
    prompt = tokens.opening(ODE, 2)
    continued, free = generate(trained, [prompt, NO_PROMPT], bars=6, seed=1)
    assert continued[:, : prompt.shape[1]].tolist() == prompt.tolist()
    assert continued[0].max() == free[0].max() == 5
    assert generate(trained, [prompt, NO_PROMPT], bars=6, seed=1)[1].tolist() == free.tolist()


@pytest.mark.parametrize("shape", SHAPES)
def test_a_saved_model_gives_the_same_logits(shape, tmp_path):
    model = untrained(shape)
    model.save(tmp_path / "model")
    assert torch.equal(Museformer.load(tmp_path / "model")(WRITTEN[None]), model(WRITTEN[None]))


@pytest.mark.parametrize("data", [b"", b"PK\3\4", music.song(1)], ids=["empty", "cut off", "MIDI"])
def test_another_file_is_not_taken_for_a_model(data, tmp_path):
    (tmp_path / "model").write_bytes(data)
    with pytest.raises(UnknownFormat, match="not a Museformer model"):
        Museformer.load(tmp_path / "model")


def test_the_commands_train_generate_and_score(folder_of_songs, tmp_path):
    model, song = tmp_path / "model.npz", folder_of_songs / "song 1.mid"
    assert "13 songs" in run("museformer", "train", folder_of_songs, "--out", model, "--steps", 40).stdout
    assert "already exists" in run("museformer", "train", folder_of_songs, "--out", model).stderr
    run("museformer", "generate", model, "--out", tmp_path / "new", "--count", 2, "--bars", 8, "--prompt", song)
    opening = [note.pitch for note in music.melody(1, 10)]
    assert [read_melody(path.read_bytes()).lines[0].pitches[:10].tolist() for path in (tmp_path / "new").iterdir()] == [
        opening
    ] * 2
    scored = json.loads(run("museformer", "score", model, song, "--bars", 2, 3, "--json").stdout)
    assert scored["notes"] == sum(4 <= note.onset_beats < 12 for note in music.melody(1, 90))
    assert 1 < scored["perplexity"] < tokens.VOCABULARY / 4
    assert "no notes" in run("museformer", "score", model, song, "--bars", 500, 600).stderr


def test_evaluate_catches_known_passages_in_machine_written_uploads(folder_of_songs, tmp_path):
    result = run("evaluate", folder_of_songs, "--study", "museformer", "--steps", 30, "--out", tmp_path)
    assert result.exit_code == 0
    assert (tmp_path / "machine_written.csv").read_text().splitlines()[-1].endswith(",9,9,9,9")
    assert {"museformer.csv", "commonplace.csv", "bar_similarity.png"} < {path.name for path in tmp_path.iterdir()}
