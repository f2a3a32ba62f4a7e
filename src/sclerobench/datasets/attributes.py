"""The attributes that JSON, XML and ROI files give an object. Each is used, or named."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path

from sclerobench.core.errors import InputError, some_of
from sclerobench.datasets import table_columns
from sclerobench.datasets.numerals import is_number, machine_number
from sclerobench.datasets.shapes import Traits
from sclerobench.datasets.tables import column_key

# What labelling tools add to every object for their own use.
_NO_EFFECT = frozenset({
    *("id", "trackid", "instanceid", "zorder", "keyframe", "source"),
    *("occluded", "truncated", "pose"),
})  # fmt: skip
_YES, _NO = ("true", "yes"), ("false", "no", "unspecified", "__undefined__")

_key = lru_cache(maxsize=1024)(column_key)


class Attributes:
    """Finds each object's score and flags, and remembers the attributes that were left over."""

    def __init__(self, columns: table_columns.Columns, *, as_truth: bool, by_person: bool) -> None:
        self.flag = "--column" if as_truth else "--predictions-column"
        self._columns, self._by_person = columns, by_person
        self._named = self._given("score")
        self._score_keys = (*self._named, *table_columns.SCORE) if self._named != ["none"] else ()
        self._objects = self._scored = 0
        self._numbers_in_unused = Counter[str]()

    def _given(self, role: str) -> list[str]:
        """The attributes that the user gave for a role, as `column_key` spells them."""
        names = self._columns.get(role, ())
        return [column_key(name) for name in ([names] if isinstance(names, str) else names)]

    def chosen(self, role: str, names: Iterable[str]) -> str | None:
        """The one of these attributes that the user gave for a role."""
        given = self._given(role)
        return next((name for name in names if _key(name) in given), None)

    def has_score(self, attributes: Mapping[str, object]) -> bool:
        return any(_key(k) in self._score_keys and v is not None for k, v in attributes.items())

    def is_score_or_flag(self, name: str) -> bool:
        return _key(name) in (*self._score_keys, *table_columns.IGNORE, *table_columns.CROWD)

    def traits(self, attributes: Mapping[str, object], place: str) -> Traits:
        """Read one object's attributes. `place` names the object in an error."""
        texts = {
            name: text
            for name, value in attributes.items()
            if value not in (None, [], {}) and (text := str(value).strip())
        }
        names = {_key(name): name for name in texts}
        score = next((names[key] for key in self._score_keys if key in names), None)
        traits = Traits()
        # A person may write a word, such as 'high', under confidence.
        if score and (not self._by_person or is_number(texts[score])):
            traits["score"] = machine_number(texts.pop(score), f"{place}, '{score}'")
            self._scored += 1
        self._objects += 1
        for name, text in texts.items():
            if _key(name) in table_columns.IGNORE:
                traits["ignore"] = _is_set(name, text, place) or traits.get("ignore", False)
            elif _key(name) in (*table_columns.CROWD, "crowd"):
                traits["crowd"] = _is_set(name, text, place) or traits.get("crowd", False)
            elif _key(name) not in _NO_EFFECT and text.lower() not in _NO:
                self._numbers_in_unused[name] += is_number(text.rstrip("% "))
        return traits

    def notices(self, root: Path) -> list[str]:
        """Name what was not used. A number that may be a model's score stops the reading."""
        unused = self._numbers_in_unused
        if self._objects and self._score_keys and not self._scored:
            if self._named:
                raise InputError(
                    f"{root}: no object has the score that {self.flag} names. "
                    f"The attributes are: {some_of(unused, 12)}."
                )
            numbers = [name for name, count in unused.items() if count == self._objects]
            if numbers and not self._by_person:
                raise InputError(
                    f"{root}: the objects have no score, but each has a number called "
                    f"{some_of(map(repr, numbers))}. If that is the score, pass {self.flag} "
                    f"'score={numbers[0]}'. If there is no score, pass {self.flag} score=none."
                )
        notice = f"{root.name}: these attributes of objects were not used: {some_of(unused, 12)}."
        return [notice] if unused else []


def _is_set(name: str, text: str, place: str) -> bool:
    if text.lower() in (*_YES, *_NO):
        return text.lower() in _YES
    if not is_number(text):
        raise InputError(f"{place}: '{name}' is '{text[:40]}'. Change it to 1 for yes or 0 for no.")
    return machine_number(text, place) != 0
