"""What every KEM has around its arithmetic: ports, byte store, hashing, re-encryption check."""
