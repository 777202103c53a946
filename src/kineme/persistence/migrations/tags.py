"""Formats 1 and 2 wrap every object, dict and tuple in a dict that says which it is."""

from typing import Any


def untagged(node: Any) -> Any:
    """Plain dicts and lists. An object becomes its fields, with its class's name under "type"."""
    match node:
        case {"type": name, "fields": fields}:
            return {"type": name, **untagged(fields)}
        case {"dict": items} | {"tuple": items}:
            return untagged(items)
        case dict():
            return {key: untagged(item) for key, item in node.items()}
        case list():
            return [untagged(item) for item in node]
    return node
