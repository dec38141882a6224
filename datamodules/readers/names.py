"""How the names of columns and categories are compared."""

import unicodedata


def fold(name: str) -> str:
    """The form in which names and categories are compared: case, spacing, underscores and a last dot do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split()).removesuffix(".")
