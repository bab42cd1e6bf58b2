"""The object store that holds the archive. Importing `store` loads obstore, so do that only if there is an archive."""
