"""Any delimited text that is not in a format of its own."""

from kineme.io.delimited import read_table
from kineme.io.source import Source
from kineme.recording import Recording
from kineme.tables.columns import recordings_from_table

SUFFIXES = (".csv", ".tsv", ".txt", ".dat")


def read(source: Source) -> list[Recording]:
    return recordings_from_table(read_table(source), source.name, str(source))
