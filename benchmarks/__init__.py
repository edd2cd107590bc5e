"""Speed figures. `python -m benchmarks --help` says how to run them, and docs/performance.md how they are taken."""
