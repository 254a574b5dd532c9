"""The worker: takes frames from its mailbox, analyses them, and replies."""
