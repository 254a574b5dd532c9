"""Scoring Mien against a user's own labels."""
