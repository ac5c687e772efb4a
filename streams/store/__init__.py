"""What is kept: Redis, which is the source of truth, and the original files in the data folder."""
