"""Runs the jobs of one key one at a time, in the order of their pushes."""
