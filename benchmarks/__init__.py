"""Speed, as ratios measured side by side. Run `python -m benchmarks`, or name some of its suites."""
