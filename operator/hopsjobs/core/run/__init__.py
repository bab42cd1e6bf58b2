"""Validates and plans a run: attempts, retries, stopping, repair and status."""
