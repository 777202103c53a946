"""The `kineme` command."""
