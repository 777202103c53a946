"""The second level: bouts, matched across subjects and grouped into activities."""
