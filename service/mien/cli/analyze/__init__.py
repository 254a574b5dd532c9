"""`mien analyze`."""
