"""Keeps the official client's informer, a loop around its Watch, on ConfigMaps for watchcheck."""

import functools
import json
import os
import threading
from typing import Any

from kubernetes import client, config, informer


def report(event: str, **fields: str | None) -> None:
    print(json.dumps({"event": event, **fields}), flush=True)


def changed(event: str, config_map: client.V1ConfigMap) -> None:
    meta = config_map.metadata or client.V1ObjectMeta()
    report(event, namespace=meta.namespace, name=meta.name, resourceVersion=meta.resource_version)


config.load_kube_config(os.environ["KUBECONFIG"])
list_config_maps = client.CoreV1Api().list_config_map_for_all_namespaces
synced = threading.Event()


@functools.wraps(list_config_maps)
def list_or_watch(**options: Any) -> Any:
    # The informer does not announce its sync, but watches only once its cache is filled.
    if options.get("watch") and not synced.is_set():
        synced.set()
        report("synced")
    return list_config_maps(**options)


shared = informer.SharedInformer(list_or_watch, label_selector=os.getenv("WATCHCHECK_SELECTOR"))
shared.add_event_handler(informer.ADDED, functools.partial(changed, "apply"))
shared.add_event_handler(informer.MODIFIED, functools.partial(changed, "apply"))
shared.add_event_handler(informer.DELETED, functools.partial(changed, "delete"))
shared.start()
threading.Event().wait()
