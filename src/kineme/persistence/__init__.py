"""The model file: its container, its schema, and migrations from earlier formats."""
