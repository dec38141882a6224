"""Trees and users' regressors, from format 2 to format 3.

Format 2 kept them only in the format of skops, which holds the private state of one version of scikit-learn. That is
a zip archive of arrays with a description in JSON, so it is read here with neither library.
"""

import io
import json
import re
import zipfile
from typing import Any

import numpy as np

from surefoot_base.archives import opened_archive
from surefoot_base.arrays import packed

_NODE_FIELDS = ("is_leaf", "feature_idx", "num_threshold", "missing_go_to_left", "left", "right", "value")
_STAND_INS = ("deprecated", "warn")
"""scikit-learn's defaults for a parameter that is about to go or to change. Later versions refuse them."""


class Stored:
    """One object in an archive of skops, given as bytes in a tensor or an array. Indexing leads to its parts."""

    def __init__(self, archive: Any, node: dict[str, Any] | None = None) -> None:
        if not isinstance(archive, zipfile.ZipFile):
            archive = opened_archive(np.asarray(archive).tobytes(), "The stored forecaster")
        self.archive: zipfile.ZipFile = archive
        self.node: dict[str, Any] = node or json.loads(archive.read("schema.json"))

    def __getitem__(self, key: int | str) -> "Stored":
        """An item of a list or a dict, or an attribute of an object."""
        node = self.node["content"] if self.node["__loader__"] == "ObjectNode" else self.node
        return Stored(self.archive, node["content"][key])

    def parts(self) -> list["Stored"]:
        """The items of a list."""
        return [Stored(self.archive, node) for node in self.node["content"]]

    def array(self) -> np.ndarray:
        loaded: np.ndarray = np.load(io.BytesIO(self.archive.read(self.node["file"])), allow_pickle=False)
        return loaded

    def as_trees(self) -> dict[str, np.ndarray]:
        """A fitted HistGradientBoostingRegressor, as `predict_trees` takes it."""
        trees = [step[0]["nodes"].array() for step in self["_predictors"].parts()]
        nodes = np.concatenate(trees)
        # torch cannot store all of NumPy's unsigned types.
        state = {
            name: nodes[name].astype(float if nodes[name].dtype.kind == "f" else np.int32) for name in _NODE_FIELDS
        }
        state["roots"] = np.cumsum([0, *map(len, trees[:-1])])
        state["baseline"] = self["_baseline_prediction"].array().ravel()
        state["logarithmic"] = np.array([self["loss"].as_template() in ("poisson", "gamma")])
        return state

    def as_template(self) -> Any:
        """An unfitted regressor, or a value among its parameters, as `template_from_data` takes it."""
        node = self.node
        path = f"{node['__module__']}.{node['__class__']}"
        match node["__loader__"]:
            case "JsonNode":
                return json.loads(node["content"])
            case "ListNode":
                return [part.as_template() for part in self.parts()]
            case "TupleNode":
                return {"tuple": [part.as_template() for part in self.parts()]}
            case "DictNode":
                return {"dict": self._pairs()}
            case "NdArrayNode" if node["type"] == "numpy":
                array = self.array()
                return {"array": array.tolist()} if array.ndim else array.item()
            case "SliceNode":
                return {"slice": [node["content"][name] for name in ("start", "stop", "step")]}
            case "FunctionNode" | "TypeNode":
                return {"name": path}
            case "RandomStateNode":
                state = Stored(self.archive, node["content"])["state"]
                return {"random_state": [state["key"].array().tolist(), state["pos"].as_template()]}
            case "PartialNode":
                return {"partial": [self[name].as_template() for name in ("func", "args", "kwds")]}
            case "ObjectNode":
                return {"class": path, "attributes": self._attributes()}
        return {"lost": path}

    def _pairs(self) -> list[list[Any]]:
        """The keys and values of a dict. JSON has turned each key into text."""
        keys = zip(self.node["content"], self.node["key_types"]["content"], strict=True)
        return [[key if kind["__class__"] == "str" else json.loads(key), self[key].as_template()] for key, kind in keys]

    def _attributes(self) -> dict[str, Any]:
        names = self.node["content"]["content"] if self.node.get("content") else ()
        public = {name: self[name].as_template() for name in names if not name.startswith("_") and name[-1] != "_"}
        return {name: value for name, value in public.items() if value not in _STAND_INS}

    def as_fitted(self) -> dict[str, Any]:
        """A fitted regressor, as `fitted_from_data` takes it. Format 2 kept no forecasts to check it by."""
        whole = json.loads(self.archive.read("schema.json"))
        schema = json.dumps(self.node | {name: whole[name] for name in ("protocol", "_skops_version")})
        # Up to version 1.7, scikit-learn's compiled losses gave a module that cannot be imported as their own.
        schema = schema.replace('"__module__": "_loss"', '"__module__": "sklearn._loss._loss"')
        written = io.BytesIO()
        with zipfile.ZipFile(written, "w") as archive:
            archive.writestr("schema.json", schema)
            for name in set(re.findall(r'"file": "([^"]+)"', schema)):
                archive.writestr(name, self.archive.read(name))
        return {"stored": np.frombuffer(written.getvalue(), np.uint8), "rows": None, "forecasts": None}


def regressor_to_3(checkpoint: dict[str, Any]) -> None:
    """The trees or the user's regressor of a task without time. The rows that it was fitted to were not kept."""
    saved = checkpoint["odece"]
    if not (old := saved["estimator"]):
        return
    template, fitted = Stored(old.pop("stored")).parts()
    if checkpoint["hyper_parameters"]["predictor"] == "trees":
        new = {"template": None, "fitted": [each.as_trees() for each in fitted.parts()]}
    else:
        new = {"template": template.as_template(), "fitted": [each.as_fitted() for each in fitted.parts()]}
    saved["estimator"] = old | packed(new) | {"rows": None, "source": saved["source"]}
