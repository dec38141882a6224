"""Finds the rows and variables that a task names, with `{step}`, `{product}` and `*` in their names."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, cached_property

from datamodules.readers.names import fold
from solvers.problems.linear_model import LinearModel
from solvers.problems.model_objects import as_pulp_spells
from solvers.problems.placement import Place
from surefoot_base.errors import InputError, suggestion

Fields = Mapping[str, str]
"""What `step` and each index column, by its folded name, stand for in one cell of an instance."""

_FIELD = re.compile(r"\{([^{}]*)\}")
_COUNTED = re.compile(r"(.*?) ?([+-]) ?(\d{1,9}) ?")
_WILDCARD = re.compile(r"\*|\{[^{}]+\}")
_folded = cache(fold)


def fields_of(place: Place, fields: Iterable[str] = ()) -> list[str]:
    """The folded names between a place's braces, without what is added to them. `fields` are those that exist."""
    texts = [text for name in (place.row, place.variable) for text in _FIELD.findall(name or "")]
    return [_field(text, _folded(text) in fields)[0] for text in texts]


@cache
def _field(text: str, whole: bool) -> tuple[str, int | None]:
    """The name and the number in `step+1`, unless the `whole` text is a name."""
    counted = None if whole else _COUNTED.fullmatch(text)
    return (fold(counted[1]), int(counted[2] + counted[3])) if counted else (fold(text), None)


def filled_in(template: str, cell: Fields) -> str:
    def value(braces: re.Match[str]) -> str:
        name, added = _field(braces[1], _folded(braces[1]) in cell)
        if added is None:
            return cell[name]
        if not re.fullmatch(r"-?\d+", cell[name]):
            raise InputError(f"{braces[0]} counts on from {name} {cell[name]!r}, which is no whole number.")
        return str(int(cell[name]) + added)

    return _FIELD.sub(value, template)


def matching(key: str, pattern: str, noun: str, names: Mapping[str, object]) -> list[str]:
    """The names that fit a pattern. Only `*` and `{step}` or its like are special, since names hold brackets."""
    parts = _WILDCARD.split(pattern)
    for spelt in (parts, list(map(as_pulp_spells, parts))):
        found = [name for name in (names if len(spelt) > 1 else spelt) if name in names and _fits(name, spelt)]
        if found:
            return found
    raise InputError(f"`{key}`: the model has no {noun} {pattern!r}.{suggestion(pattern, names)}")


def exactness(pattern: str) -> tuple[int, bool]:
    """Of two patterns that match a name, the one for which this is greater counts."""
    return len(_WILDCARD.sub("", pattern)), not _WILDCARD.search(pattern)


def _fits(name: str, parts: list[str]) -> bool:
    """Whether a name is these parts, with any text between them."""
    if len(parts) == 1:
        return name == parts[0]
    position = len(parts[0])
    for part in parts[1:-1]:
        if (position := name.find(part, position)) < 0:
            return False
        position += len(part)
    return name.startswith(parts[0]) and name.endswith(parts[-1], position)


def _punctuated(name: str) -> str:
    """Modelling tools write an underscore for each character that their files forbid, such as a hyphen."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold())


class _Search:
    """Finds the names that fit a pattern without trying each, so that the time does not grow with both counts."""

    def __init__(self, spellings: dict[str, str]) -> None:
        self.spellings = spellings
        self._holding: dict[int, dict[str, list[str]]] = {}
        """For each length that was asked for, the names that hold each text of that length."""

    def fitting(self, parts: list[str]) -> list[str]:
        candidates = min(map(self._names_with, parts), key=len)
        return [name for name in candidates if _fits(self.spellings[name], parts)]

    def _names_with(self, part: str) -> list[str]:
        length = len(part)
        if length not in self._holding:
            holding = self._holding[length] = defaultdict(list)
            for name, spelling in self.spellings.items():
                for text in {spelling[start : start + length] for start in range(len(spelling) - length + 1)}:
                    holding[text].append(name)
        return self._holding[length].get(part, [])


class _Names:
    """A model's rows, or its variables."""

    def __init__(self, noun: str, names: Iterable[str]) -> None:
        self.noun = noun
        self.exact = dict.fromkeys(names)

    def find(self, template: str, cell: Fields) -> str:
        """The one name that a template stands for. If there is none, it is the template filled in."""
        parts = [filled_in(part, cell) for part in template.split("*")]
        name = "*".join(parts)
        if name in self.exact:
            return name
        if len(parts) > 1:
            found = self._search.fitting(parts) or self._loose_search.fitting(list(map(_punctuated, parts)))
            if len(found) > 1:
                raise InputError(
                    f"{name!r} fits {len(found)} {self.noun}s, such as {found[0]!r} and {found[1]!r}, and a place "
                    "must fit one. Write more of its name."
                )
            return found[0] if found else name
        if as_pulp_spells(name) in self.exact:
            return as_pulp_spells(name)
        # A cell's letter case and punctuation need not be the model's.
        return self._alike.get(_punctuated(name).strip("_"), name) if name != template else name

    @cached_property
    def _search(self) -> _Search:
        return _Search({name: name for name in self.exact})

    @cached_property
    def _loose_search(self) -> _Search:
        return _Search({name: _punctuated(name) for name in self.exact})

    @cached_property
    def _alike(self) -> dict[str, str]:
        spellings = {name: spelling.strip("_") for name, spelling in self._loose_search.spellings.items()}
        counts = Counter(spellings.values())
        return {spelling: name for name, spelling in spellings.items() if counts[spelling] == 1}


class ModelNames:
    """The names of a model's rows, with the objective, and of its variables."""

    def __init__(self, model: LinearModel) -> None:
        self.rows = _Names("row", filter(None, [*(row.name for row in model.rows), model.objective_name]))
        self.variables = _Names("variable", model.variables)

    def filled(self, place: Place, cell: Fields) -> Place:
        """A place under the model's own names, as far as it has them."""
        return place._replace(
            row=place.row and self.rows.find(place.row, cell),
            variable=place.variable and self.variables.find(place.variable, cell),
        )

    def lacking(self, place: Place) -> str | None:
        """The first name of a filled place that the model does not have."""
        if place.row is not None and place.row not in self.rows.exact:
            return place.row
        return None if place.variable in self.variables.exact else place.variable
