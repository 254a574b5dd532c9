"""From results to the files that other tools open. Each is written piece by piece."""
