"""Real servers, and loopback imitations of the outside services, for the tests and the benchmarks."""
