"""The real reconcilers on an in-memory API server and a virtual clock. `simulation.py` describes the `sim` fixture."""
