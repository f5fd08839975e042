"""A list and lightkube's watch. The retry after an exception is this program's own."""

import time
from typing import Any

from httpx2 import HTTPStatusError
from lightkube import ALL_NS, ApiError, Client, KubeConfig
from lightkube.resources.core_v1 import ConfigMap

from mirror import KUBECONFIG, SELECTOR, Mirror


def follow(client: Client, mirror: Mirror) -> None:
    # A key without a value is sent as it is, so it can stand for a whole selector.
    labels: dict[str, Any] | None = {SELECTOR: None} if SELECTOR else None
    if mirror.version is None:
        listed = client.list(ConfigMap, namespace=ALL_NS, labels=labels)
        metadata = [item.to_dict()["metadata"] for item in listed]
        mirror.replace(metadata, listed.resourceVersion)
    events = client.watch(
        ConfigMap, namespace=ALL_NS, labels=labels, resource_version=mirror.version
    )
    for event_type, item in events:
        mirror.take(event_type, item.to_dict()["metadata"])


def main() -> None:
    client, mirror = Client(KubeConfig.from_file(KUBECONFIG)), Mirror()
    while True:
        try:
            follow(client, mirror)
        except ApiError as error:
            headers = error.response.headers if error.response else None
            time.sleep(mirror.fail(error.status.code, headers))
        except HTTPStatusError as error:
            time.sleep(mirror.fail(error.response.status_code, error.response.headers))
        except Exception:
            time.sleep(mirror.fail())


main()
