"""Labelled stretches, as other tools keep them.

Each reader gives a table of `label` with `start_s` and `end_s`, or `start_frame` and `end_frame`.
It may add the `recording` and `media` file that a row is about, and the `tier` or subject it is on.
"""
