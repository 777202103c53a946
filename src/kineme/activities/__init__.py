"""The second level: activities as lasting distributions over pose, motion and snippets."""
