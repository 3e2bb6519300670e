"""What `harness bench` measures. docs/performance.md has the methods."""
