"""The operator: it reads, calls `core`, and writes. It holds no policy."""
