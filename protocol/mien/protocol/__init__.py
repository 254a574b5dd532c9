"""What travels between clients, gateways and workers. Imports nothing else of Mien."""
