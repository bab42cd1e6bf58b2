"""The rules of the archive: where each file goes, what the records say, and when a pod may be deleted."""
