"""The same id again: with the same bytes, with new ones, or withdrawn."""

from dataclasses import replace

import pytest

from streams.contract.errors import NotFound
from tests import music
from tests.service.scenes import exemptions, flagged

TUNE = music.melody(1, 120)


def with_a_note_fixed(notes, at=50):
    return music.midi((*notes[:at], replace(notes[at], pitch=notes[at].pitch + 1), *notes[at + 1 :]))


async def test_the_same_bytes_change_nothing(scene):
    await scene.put("original", music.song(1))
    first = await scene.put("copy", music.song(1, semitones=2), owner="ann")
    again = await scene.put("copy", music.song(1, semitones=2), owner="ann")

    assert again == first
    assert await scene.events() == [("opened", "copy", "original")]


async def test_new_bytes_settle_the_old_alerts_and_get_a_verdict_of_their_own(scene):
    await scene.put("original", music.song(1))
    await scene.put("copy", music.song(1, semitones=2))
    standing = await scene.put("copy", music.song(2))

    assert (standing.verdict, standing.revision) == ("clear", 2)
    assert (await scene.alerts())["copy", "original"].resolution == "replaced"


async def test_a_copy_that_stays_a_copy_updates_its_alert(scene):
    await scene.put("original", music.song(1))
    for semitones in (2, 5):
        assert (await scene.put("copy", music.song(1, semitones=semitones))).verdict == "flagged"

    assert await scene.events() == [("opened", "copy", "original"), ("updated", "copy", "original")]
    assert (await scene.alerts())["copy", "original"].match.passages[0].transposition_semitones == 5


async def test_an_author_who_fixes_notes_is_not_flagged_against_their_copier(scene):
    await scene.put("original", music.midi(TUNE))
    await scene.put("copy", music.song(1, 120, semitones=2))
    for at in (50, 70, 20):
        fixed = await scene.put("original", with_a_note_fixed(TUNE, at))
        assert (fixed.verdict, exemptions(fixed)) == ("clear", {"copy": "had_it_first"})
        assert await scene.flagged_against("copy") == ["original"]
    assert (await scene.monitor.standing("copy")).revision == 1


async def test_priority_is_kept_in_a_full_arrangement_whose_tune_repeats(scene):
    verse = music.melody(1, 48)
    song = music.joined(verse, music.melody(2, 40), verse, verse)
    await scene.put("original", music.band(song))
    await scene.put("copy", music.midi(music.lifted(verse, music.melody(3), start=0, count=48)))

    assert (await scene.put("original", music.band(song[:-1]))).verdict == "clear"
    assert await scene.flagged_against("copy") == ["original"]


async def test_priority_reaches_the_repeats_that_a_new_version_adds(scene):
    chorus, verses = music.melody(1011, 40), [music.melody(seed, 40) for seed in range(1012, 1016)]
    await scene.put("original", music.midi(chorus))
    await scene.put("copy", music.midi(music.joined(verses[1], chorus, verses[2], chorus, chorus)))

    assert (await scene.put("original", music.midi(music.joined(chorus, verses[3], chorus, chorus)))).verdict == "clear"
    assert await scene.flagged_against("copy") == ["original"]


async def test_a_copier_who_replaces_after_the_author_did_is_still_the_later_one(scene):
    await scene.put("original", music.midi(TUNE))
    await scene.put("copy", music.song(1, 120, semitones=2))
    await scene.put("original", with_a_note_fixed(TUNE))

    assert flagged(await scene.put("copy", music.song(1, 120, semitones=4))) == ["original"]
    assert await scene.flagged_against("original") == []


async def test_an_early_id_gives_no_priority_to_a_passage_added_later(scene):
    await scene.put("squatter", music.midi(TUNE))
    await scene.put("hit", music.song(2, 120))
    standing = await scene.put("squatter", music.midi(music.lifted(music.melody(2, 120), TUNE)))

    assert flagged(standing) == ["hit"]
    assert await scene.flagged_against("hit") == []


async def test_a_source_that_drops_the_passage_frees_its_copy(scene):
    await scene.put("original", music.song(1))
    await scene.put("copy", music.song(1, semitones=2))
    await scene.put("original", music.song(2))

    assert await scene.flagged_against("copy") == []
    assert (await scene.alerts())["copy", "original"].resolution == "source_replaced"


async def test_a_work_keeps_its_music_when_its_replacement_is_rejected(scene):
    await scene.put("song", music.song(1))
    rejection = await scene.put("song", b"not music")
    standing = await scene.monitor.standing("song")

    assert (rejection.verdict, rejection.previous_version_stands) == ("rejected", True)
    assert (standing.verdict, standing.rejected_replacement) == ("clear", rejection.reason)
    assert flagged(await scene.put("copy", music.song(1, semitones=1))) == ["song"]
    restored = await scene.put("song", music.song(1))
    assert (restored.verdict, restored.rejected_replacement, restored.revision) == ("clear", None, 3)


async def test_versions_sent_in_a_burst_each_get_their_own_verdict(scene):
    await scene.put("original", music.song(1))
    files = [music.song(2), music.song(1, semitones=1), b"junk", music.song(3, length=4), music.song(4)]
    tickets = [await scene.send("busy", data) for data in files]

    verdicts = [(await scene.monitor.wait(ticket, 60)).verdict for ticket in tickets]
    assert verdicts == ["clear", "flagged", "rejected", "too_short", "clear"]


async def test_a_withdrawal_right_behind_its_upload_stays_withdrawn(scene):
    ticket = await scene.send("song", music.song(1))
    assert await scene.monitor.withdraw("song", 60)

    assert (await scene.monitor.wait(ticket, 60)).verdict == "clear"
    assert (await scene.put("later", music.song(1))).matches == ()
    for ask in (scene.monitor.standing, scene.monitor.melody, scene.monitor.work):
        with pytest.raises(NotFound):
            await ask("song")


async def test_withdrawal_resolves_alerts_on_both_sides_and_revisions_never_restart(scene):
    for semitones, work_id in enumerate(("first", "second", "third")):
        await scene.put(work_id, music.song(1, semitones=semitones))
    await scene.monitor.withdraw("second", 60)

    resolutions = {pair: alert.resolution for pair, alert in (await scene.alerts()).items()}
    assert resolutions == {
        ("second", "first"): "withdrawn",
        ("third", "first"): None,
        ("third", "second"): "source_withdrawn",
    }
    back = await scene.put("second", music.song(1, semitones=1))
    assert (flagged(back), back.revision) == (["first", "third"], 2)


async def test_a_withdrawn_work_is_no_longer_listed_even_as_an_unflagged_match(scene):
    await scene.put("song", music.song(1), owner="ann", title="Secret")
    assert (await scene.put("remix", music.song(1), owner="ann")).matches
    await scene.monitor.withdraw("song", 60)
    assert (await scene.monitor.standing("remix")).matches == ()


async def test_withdrawing_an_unknown_id_says_so(scene):
    with pytest.raises(NotFound):
        await scene.monitor.withdraw("nobody")


async def test_priority_outlasts_a_public_domain_mark_that_was_a_mistake(scene):
    await scene.put("original", music.midi(TUNE))
    await scene.put("copy", music.song(1, 120, semitones=2))
    await scene.monitor.mark_public_domain("original")
    await scene.put("original", with_a_note_fixed(TUNE))
    assert await scene.flagged_against("copy") == []

    await scene.monitor.unmark_public_domain("original")
    assert await scene.flagged_against("copy") == ["original"]
    assert await scene.flagged_against("original") == []
