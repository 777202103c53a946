"""Learners that keep a state of the past and predict from it, on plain arrays."""
