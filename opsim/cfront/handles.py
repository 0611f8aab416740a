"""The pointers that stand for simulator objects in a C program."""

from opsim.runtime.streams import Handle

_FIRST, _STEP = 0x0A00_0000_0000, 64


class Forgotten(Handle):
    """An object that was destroyed long ago."""

    is_destroyed = True


class Handles:
    def __init__(self) -> None:
        self._objects: dict[int, Handle] = {}
        self._words: dict[Handle, int] = {}
        self._next = _FIRST
        self._sweep_at = 4096

    def live(self) -> list[Handle]:
        return [handle for handle in self._words if not handle.is_destroyed]

    def word(self, handle: Handle | None) -> int:
        if handle is None:
            return 0
        if handle not in self._words:
            if len(self._words) > self._sweep_at:
                self._words = {each: self._words[each] for each in self.live()}
                self._objects = {word: each for each, word in self._words.items()}
                self._sweep_at = 4096 + 2 * len(self._words)
            self._next += _STEP
            self._words[handle], self._objects[self._next] = self._next, handle
        return self._words[handle]

    def find(self, word: int) -> Handle | int | None:
        """The number itself, if it never stood for anything."""
        if word in self._objects or not word:
            return self._objects.get(word)
        return Forgotten() if _FIRST < word <= self._next and word % _STEP == 0 else word
