"""What every folder may use: errors, caches, and the names that a kernel shares with CPython."""
