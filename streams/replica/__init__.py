"""Each process's copy of the catalogue, in memory and kept current from Redis's log of changes."""
