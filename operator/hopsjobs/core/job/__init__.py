"""Compiles a Job: its tasks, graph, parameters and resources."""
