"""The public classes, which check what users give them and hand it to the folders below."""
