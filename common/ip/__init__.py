"""A KEM as an IP block: registers on a bus, data windows or streams, and the erasure of secrets."""
