"""Real servers and real melstream processes, for the tests and the benchmarks."""
