"""A cache and a backoff, for libraries that have a watch and no informer."""

import json
import os
import random
import traceback
from collections.abc import Iterable, Mapping
from typing import Any

GONE = 410
KUBECONFIG = os.environ["KUBECONFIG"]
SELECTOR = os.getenv("WATCHCHECK_SELECTOR")

Metadata = Mapping[str, Any]


class Mirror:
    """Prints its changes for watchcheck. While `version` is `None`, it needs a list."""

    def __init__(self) -> None:
        self.version: str | None = None
        self._keys: set[tuple[str, str]] = set()
        self._setbacks = 0

    def replace(self, listed: Iterable[Metadata], version: str) -> None:
        gone, self._keys = self._keys, set()
        for metadata in listed:
            self._apply(metadata)
        for namespace, name in gone - self._keys:
            _report("delete", namespace=namespace, name=name)
        self.version = version
        _report("synced")

    def take(self, event_type: str, metadata: Metadata) -> None:
        if event_type == "DELETED":
            self._keys.discard((metadata["namespace"], metadata["name"]))
            _report("delete", namespace=metadata["namespace"], name=metadata["name"])
        else:
            self._apply(metadata)
        self.version = metadata.get("resourceVersion")
        self._setbacks = 0

    def fail(self, status: int | None = None, headers: Mapping[str, str] | None = None) -> float:
        """Takes note of the exception at hand, and gives the seconds to wait."""
        traceback.print_exc()
        if status == GONE:
            self.version = None
        return max(self.pause(), float(headers.get("Retry-After", 0)) if headers else 0)

    def pause(self) -> float:
        self._setbacks += 1
        return min(0.2 * 2.0**self._setbacks, 5) * random.uniform(1, 1.5)

    def _apply(self, metadata: Metadata) -> None:
        namespace, name = metadata["namespace"], metadata["name"]
        self._keys.add((namespace, name))
        version = metadata.get("resourceVersion")
        _report("apply", namespace=namespace, name=name, resourceVersion=version)


def _report(event: str, **fields: str | None) -> None:
    print(json.dumps({"event": event, **fields}), flush=True)
