"""Finds designs, and turns a Python file or a manifest into one elaborated core."""
