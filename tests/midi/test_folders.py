import pytest

from melstream.folders import find_midi_files


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [folder / name for name in names]


def test_midi_files_are_found_at_any_depth_in_any_script_and_sorted(tmp_path):
    wanted = make(
        tmp_path, "LOUD.MID", "b.midi", "a/z.Kar", "a b/c/d.rmi", "歌/песня.mid", "x.mid/y.mid", "...Ready.mid"
    )

    assert find_midi_files(tmp_path) == sorted(wanted)


def test_clutter_is_skipped(tmp_path):
    wanted = make(tmp_path, "song.mid")
    make(tmp_path, "._song.mid", "__MACOSX/song.mid", ".git/old.mid", "$RECYCLE.BIN/x.mid", "Thumbs.db", "song.mid.bak")

    assert find_midi_files(tmp_path) == wanted


def test_a_hidden_folder_is_read_when_it_is_the_one_asked_for(tmp_path):
    wanted = make(tmp_path, ".music/song.mid")

    assert find_midi_files(tmp_path / ".music") == wanted


def test_links_are_followed_but_no_folder_is_read_twice(tmp_path):
    make(tmp_path, "music/real/one.mid", "elsewhere/two.mid")
    music = tmp_path / "music"
    links = {"real/loop": music, "alias": music / "real", "more": tmp_path / "elsewhere"}
    for name, target in (links | {"broken.mid": tmp_path / "gone", "self.mid": music / "self.mid"}).items():
        (music / name).symlink_to(target)

    assert find_midi_files(music) == [music / "more/two.mid", music / "real/one.mid"]


def test_a_missing_folder_is_an_error_and_not_an_empty_catalogue(tmp_path):
    with pytest.raises(FileNotFoundError):
        find_midi_files(tmp_path / "missing")
