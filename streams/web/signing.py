"""The fields by which a request names the reviewer who makes a change."""

from typing import Annotated

from msgspec import Meta

from streams.contract.records import MAX_NOTE_CHARACTERS
from streams.runtime.tokens import MAX_NAME_CHARACTERS
from streams.web.endpoints import Call, Parameters


class Signed(Parameters, kw_only=True):
    reviewer: Annotated[
        str, Meta(max_length=MAX_NAME_CHARACTERS, description="With tokens in use, the token's name takes its place.")
    ] = ""

    def signed_by(self, call: Call) -> str:
        return call.caller.name or self.reviewer.strip() or "local reviewer"


class Noted(Signed, kw_only=True):
    note: Annotated[str, Meta(max_length=MAX_NOTE_CHARACTERS)] = ""
