"""Parses XML as a stream of events. No entity is expanded, and no document type is fetched."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal
from xml.etree import ElementTree

import defusedxml.ElementTree

from melstream.errors import RefusedFile

_Kinds = Sequence[Literal["start", "end"]]


@contextmanager
def xml_events(xml: bytes, kinds: _Kinds) -> Iterator[Iterator[tuple[str, ElementTree.Element]]]:
    """Those of `ElementTree.iterparse`. Raises `RefusedFile`."""
    try:
        # Entities are declared before the root. So defusedxml stops there, and leaves the rest to the faster parser.
        next(defusedxml.ElementTree.iterparse(io.BytesIO(xml), ("start",)))
        yield ElementTree.iterparse(io.BytesIO(xml), kinds)
    except defusedxml.DefusedXmlException as error:
        raise RefusedFile("the XML declares entities, which are not read; export the score again") from error
    except (ElementTree.ParseError, LookupError) as error:
        if "out of memory" in str(error):
            raise MemoryError from error
        raise RefusedFile(f"the MusicXML is damaged: {error}") from error
