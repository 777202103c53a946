"""ELAN's annotation files (.eaf)."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import pandas as pd

from kineme.errors import optional
from kineme.io.source import Source


def read(source: Source) -> pd.DataFrame:
    library = optional("pympi.Elan", "pympi-ling", source)
    source.binary().close()  # a file that cannot be opened is not a damaged one
    with source.decoding("an ELAN file"):
        document = library.Eaf(str(source.path), suppress_version_warning=True)
        rows = [
            (tier, start / 1000, end / 1000, (label or "").strip() or tier)
            for tier in document.get_tier_names()
            for start, end, label, *_ in document.get_annotation_data_for_tier(tier)
            if start is not None and end is not None
        ]
        media = [PurePosixPath(unquote(x["MEDIA_URL"])).stem for x in document.media_descriptors]
    table = pd.DataFrame(rows, columns=["tier", "start_s", "end_s", "label"])
    return table.assign(media=media[0]) if media else table


def write(tiers: Mapping[str, pd.DataFrame], path: Path) -> None:
    document = optional("pympi.Elan", "pympi-ling", path.name).Eaf(author="kineme")
    document.remove_tier("default")
    document.adocument["DATE"] = (
        "1970-01-01T00:00:00+00:00"  # so that equal results are equal files
    )
    for tier, table in tiers.items():
        document.add_tier(tier)
        start, end = ((1000 * table[x]).round().astype(int).tolist() for x in ("start_s", "end_s"))
        for a, b, label in zip(start, end, table["label"], strict=True):
            if b > a:
                document.add_annotation(tier, a, b, str(label))
    document.to_file(str(path))
