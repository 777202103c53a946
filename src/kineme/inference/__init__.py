"""The HDP-GP-HSMM and the activity model, on plain arrays."""
