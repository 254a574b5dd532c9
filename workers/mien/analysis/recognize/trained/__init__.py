"""Recognizers that users train: features, a projection, and a classifier."""
