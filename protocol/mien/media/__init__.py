"""Opening video containers, for gateways, workers and clients alike. Nothing here decodes."""
