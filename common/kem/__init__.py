"""The ways to build a KEM from the parts in the folder above."""
