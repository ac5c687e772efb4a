"""The parts put together: a running monitor, and what can be asked of it."""
