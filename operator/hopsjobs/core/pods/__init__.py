"""Builds the pod, and the objects that it needs, for each kind of work."""
