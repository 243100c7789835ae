"""A store that tells what is asked of it."""


class Watched:
    """A store that records its requests, and calls `before` and `after` with each key that it writes or deletes."""

    def __init__(self, store, before=lambda key: None, after=lambda key: None):
        self._store, self._before, self._after = store, before, after
        self.address = store.address
        self.reads, self.writes = [], []

    def get(self, key):
        self.reads.append(key)
        return self._store.get(key)

    def list(self, prefix):
        self.reads.append(prefix)
        return self._store.list(prefix)

    def __getattr__(self, name):
        def write(key, *arguments):
            self.writes.append(key)
            self._before(key)
            result = getattr(self._store, name)(key, *arguments)
            self._after(key)
            return result

        return write
