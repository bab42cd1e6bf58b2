"""Reconciles OnDemandRuns. Start at `reconciler.py`."""
