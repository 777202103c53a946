"""The estimators that forecast: SPR-DM and its baselines."""
