"""Mailboxes between gateways and workers: one interface, in-process or through Redis."""
