"""A matched passage in its arrangement, as a MIDI file."""

import asyncio
from typing import Annotated

from aiohttp import web
from msgspec import Meta

from streams.contract.errors import Invalid
from streams.dashboard.excerpts import write_excerpt
from streams.dashboard.exhibit import Exhibit
from streams.web.endpoints import REVIEW, Call, Endpoints, Parameters
from streams.web.replies import attachment
from streams.web.routes.comparisons import sent_exhibit, stored_exhibit

route = Endpoints()

Index = Annotated[int, Meta(ge=0, description="As in a passage's `query` or `source`.")]


class NoteRange(Parameters):
    line: Index
    first_note: Index
    last_note: Index


class WorkNoteRange(NoteRange):
    work: str


@route("GET /v1/excerpt", REVIEW, {200: "audio/midi"})
async def get_excerpt(call: Call, query: WorkNoteRange) -> web.Response:
    """Every part of a stored work during some notes of one of its lines."""
    return await _excerpt(await stored_exhibit(call, query.work), query)


@route("POST /v1/check/excerpt", REVIEW, {200: "audio/midi"}, takes_file=True)
async def get_file_excerpt(call: Call, query: NoteRange) -> web.Response:
    """The same of a file that is not stored."""
    return await _excerpt(await sent_exhibit(call, ""), query)


async def _excerpt(exhibit: Exhibit, notes: NoteRange) -> web.Response:
    lines = exhibit.melody.lines
    if notes.line >= len(lines) or not notes.first_note <= notes.last_note < len(lines[notes.line]):
        raise Invalid("the work has no such notes")
    passage = exhibit.notes_between(notes.line, notes.first_note, notes.last_note)
    data = await asyncio.to_thread(write_excerpt, exhibit, passage)
    first_bar, last_bar = exhibit.melody.timeline.written_bar_at(passage.onsets_beats[[0, -1]])
    headers = attachment(f"passage-bars-{first_bar}-{last_bar}.mid", "audio/midi") | {"Content-Type": "audio/midi"}
    return web.Response(body=data, headers=headers)
