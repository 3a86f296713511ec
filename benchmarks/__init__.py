"""seqlab's speed beside its peers'. Run `python -m benchmarks --help`; docs/performance.md has the figures."""
