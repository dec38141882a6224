"""What is wrong in a dirty log. Each kind of fault gets one warning, with its first place and its count."""

import warnings


class Faults:
    def __init__(self) -> None:
        self._found: dict[str, list[str]] = {}

    def add(self, remedy: str, fault: str) -> None:
        """`fault` names a place and what is wrong there. `remedy` says what is done, and is the same for its kind."""
        self._found.setdefault(remedy, []).append(fault)

    def warn(self) -> None:
        for remedy, (first, *others) in self._found.items():
            more = f", and there {'is' if len(others) == 1 else 'are'} {len(others)} more like it" if others else ""
            warnings.warn(f"{first}{more}. {remedy}", stacklevel=2)
