"""Each process's copy of the catalogue, which lives in memory and follows the record."""
