"""A list and a loop around the official client's Watch, for releases that have no informer.

Objects stay plain dictionaries, so that one which does not fit its model is no error.
"""

import json
import os
import time
from typing import Any

from kubernetes import client, config, watch
from urllib3.exceptions import HTTPError

GONE = 410
SELECTOR = os.getenv("WATCHCHECK_SELECTOR")

config.load_kube_config(os.environ["KUBECONFIG"])
list_config_maps: Any = client.CoreV1Api().list_config_map_for_all_namespaces
held: dict[tuple[str, str], dict[str, str]] = {}


def report(event: str, metadata: dict[str, str]) -> None:
    print(json.dumps({"event": event, **metadata}), flush=True)


def key_of(metadata: dict[str, str]) -> tuple[str, str]:
    return metadata["namespace"], metadata["name"]


def apply(metadata: dict[str, str]) -> None:
    held[key_of(metadata)] = metadata
    report("apply", metadata)


def delete(metadata: dict[str, str]) -> None:
    held.pop(key_of(metadata), None)
    report("delete", metadata)


def load() -> str | None:
    """Replaces the cache with a list, and gives the list's version."""
    listed = json.loads(list_config_maps(label_selector=SELECTOR, _preload_content=False).data)
    present = [item["metadata"] for item in listed["items"] or []]
    for key in held.keys() - map(key_of, present):
        delete(held[key])
    for metadata in present:
        apply(metadata)
    report("synced", {})
    version: str | None = listed["metadata"].get("resourceVersion")
    return version


version = None
while True:
    try:
        version = version or load()
        options = {"label_selector": SELECTOR, "resource_version": version}
        for event in watch.Watch(return_type="object").stream(list_config_maps, **options):
            metadata = event["raw_object"]["metadata"]
            if event["type"] == "DELETED":
                delete(metadata)
            elif event["type"] != "BOOKMARK":
                apply(metadata)
            version = metadata.get("resourceVersion", version)
    except client.ApiException as error:
        if error.status == GONE:
            version = None
    except HTTPError:
        pass
    time.sleep(1)
