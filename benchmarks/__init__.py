"""Measurements of Mien through its public interface. See docs/benchmarks.md."""
