"""Gadgets of first-order masking, in which each secret is held as two shares."""
