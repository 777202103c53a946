"""Readers and writers. Files are checked here, and nothing past this layer sees one."""
