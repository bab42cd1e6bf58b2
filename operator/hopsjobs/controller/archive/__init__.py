"""Copies logs and ended runs to the archive, in the background. It is imported only if there is an archive."""
