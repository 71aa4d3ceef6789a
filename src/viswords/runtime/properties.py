"""A cached property with no lock."""

from collections.abc import Callable
from typing import Generic, Self, TypeVar, overload

Owner = TypeVar("Owner")
Value = TypeVar("Value")


class cached_property(Generic[Owner, Value]):
    """Like `functools.cached_property` from Python 3.12 on. It works on frozen dataclasses.

    In Python 3.11 that one has a lock for all instances, which makes threads wait and which a
    fork can inherit. Here two threads may both compute the value, and both get the first result.
    So read the property once before starting threads if it is costly.
    """

    def __init__(self, compute: Callable[[Owner], Value]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __set_name__(self, owner: type[Owner], name: str) -> None:
        self._name = name

    @overload
    def __get__(self, instance: None, owner: type[Owner] | None = None) -> Self: ...

    @overload
    def __get__(self, instance: Owner, owner: type[Owner] | None = None) -> Value: ...

    def __get__(self, instance: Owner | None, owner: type[Owner] | None = None) -> Self | Value:
        if instance is None:
            return self
        value: Value = vars(instance).setdefault(self._name, self._compute(instance))
        return value
