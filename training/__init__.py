"""The recipe for Mien's own network and mean face. See docs/training.md."""
