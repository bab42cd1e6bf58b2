"""Alerts, events and metrics."""
