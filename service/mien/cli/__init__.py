"""The `mien` command: the only place that wires gateways and workers together."""
