"""Keeping, listing and editing the recognizers that users have trained."""
