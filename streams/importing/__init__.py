"""Loads a folder of reference works, with their metadata from a spreadsheet."""
