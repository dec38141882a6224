"""A user's unfitted regressor as plain data: class paths and parameters, which outlast scikit-learn's versions.

Numbers, text and lists stand for themselves. Anything else is a dict whose first key says what it is.
"""

import inspect
import sys
import warnings
from functools import partial
from typing import Any

import numpy as np

from surefoot_base.classes import import_object, trusting
from surefoot_base.errors import InputError

_FUNCTION_HOMES = ("sklearn.feature_selection.", "sklearn.metrics.")
_FUNCTIONS = (np.mean, np.median, np.min, np.max, np.sum, np.clip)


def template_to_data(template: Any) -> Any:
    """What could not be built again is refused now."""
    match template:
        case np.generic():
            return template.item()
        case None | bool() | int() | float() | str():
            return template
        case list():
            return [template_to_data(item) for item in template]
        case tuple() | range():
            return {"tuple": template_to_data(list(template))}
        case dict():
            return {"dict": [template_to_data([key, item]) for key, item in template.items()]}
        case np.ndarray():
            return {"array": template_to_data(template.tolist())}
        case slice():
            return {"slice": template_to_data([template.start, template.stop, template.step])}
        case np.random.RandomState():
            _, key, position, *_ = template.get_state()
            return {"random_state": [np.asarray(key).tolist(), position]}
        case partial():
            return {"partial": template_to_data([template.func, template.args, template.keywords])}
    if hasattr(template, "__name__"):
        return {"name": _public_path(template)}
    path = _public_path(type(template))
    return {"class": path, "parameters": {name: template_to_data(each) for name, each in _chosen(template).items()}}


def template_from_data(data: Any) -> Any:
    match data:
        case list():
            return [template_from_data(item) for item in data]
        case {"tuple": items}:
            return tuple(template_from_data(items))
        case {"dict": pairs}:
            return dict(template_from_data(pairs))
        case {"array": items}:
            return np.array(template_from_data(items))
        case {"slice": ends}:
            return slice(*ends)
        case {"random_state": [key, position]}:
            generator = np.random.RandomState()
            generator.set_state(("MT19937", np.array(key, np.uint32), position, 0, 0.0))
            return generator
        case {"partial": parts}:
            function, arguments, keywords = template_from_data(parts)
            return partial(function, *arguments, **keywords)
        case {"name": path}:
            return import_part(path)
        case {"class": path}:
            return _built(import_part(path), data)
        case dict():
            raise InputError(f"The stored forecaster holds what cannot be built again: {data}. Fit it anew.")
    return data


@trusting()
def import_part(path: str) -> Any:
    """The class or function of that path, if a stored regressor may hold it."""
    try:
        part = import_object(path)
    except InputError:
        if not path.startswith("sklearn.") or "._" not in path:
            raise
        # scikit-learn may move a class between its private modules, but keeps its public name.
        part = import_object(f"{path.partition('._')[0]}.{path.rpartition('.')[2]}")
    if not _is_harmless(part):
        raise InputError(f"A stored forecaster may hold only estimators and plain data, and this one holds {path!r}.")
    return part


def _is_harmless(part: Any) -> bool:
    """This goes by where the part was defined, since a library's module also holds all that it has imported."""
    from sklearn.base import BaseEstimator

    home = f"{getattr(part, '__module__', '')}."
    if isinstance(part, type):
        is_value = issubclass(part, np.generic | np.dtype) or part in (bool, int, float, str, object)
        return is_value or issubclass(part, BaseEstimator) or (home.startswith("sklearn.") and "testing" not in home)
    return isinstance(part, np.ufunc) or home.startswith(_FUNCTION_HOMES) or any(part is each for each in _FUNCTIONS)


def _public_path(part: Any) -> str:
    """The shortest path that leads to a class or a function."""
    name = getattr(part, "__qualname__", part.__name__)
    home = getattr(part, "__module__", None) or ("numpy" if hasattr(np, name) else "scipy.special")
    names = home.split(".")
    for module in (".".join(names[: end + 1]) for end in range(len(names))):
        if _is_harmless(part) and getattr(sys.modules.get(module), name, None) is part:
            return f"{module}.{name}"
    raise InputError(
        f"The forecaster cannot be saved without pickle, since it holds {name!r}. It may hold only estimators whose "
        "classes can be imported, plain data and NumPy's functions."
    )


def _chosen(template: Any) -> dict[str, Any]:
    """The parameters that differ from their defaults. The others may be gone in a later version."""
    defaults = {name: each.default for name, each in inspect.signature(type(template)).parameters.items()}
    if hasattr(template, "get_params"):
        given = template.get_params(deep=False)
    else:
        given = {name: getattr(template, name) for name in defaults if hasattr(template, name)}
    return {name: value for name, value in given.items() if name not in defaults or repr(value) != repr(defaults[name])}


def _built(kind: Any, data: dict[str, Any]) -> Any:
    """`attributes`, in place of `parameters`, are all that an object had, of which only some are its parameters."""
    if not isinstance(kind, type):
        raise InputError(f"The stored forecaster names {data['class']!r} as a class, which it is not.")
    known = inspect.signature(kind).parameters
    takes_any = any(each.kind == each.VAR_KEYWORD for each in known.values())
    given = data.get("parameters", data.get("attributes", {}))
    gone = [name for name in given if name not in known and not takes_any]
    if gone and "parameters" in data:
        warnings.warn(f"{kind.__name__} no longer takes {gone[0]!r}, so it will be refitted without.", stacklevel=2)
    # A pipeline's `memory` changes no result. It names a folder of pickles, which a checkpoint may not do.
    arguments = {name: template_from_data(each) for name, each in given.items() if name not in (*gone, "memory")}
    try:
        return kind(**arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"The stored {kind.__name__} does not fit its class as it is now: {error}.") from error
