"""Moves what was stored in format 1, when Redis was the record, into the record of today."""
