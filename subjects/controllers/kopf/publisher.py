"""A kopf operator whose handler may run any number of times. An App gets a ConfigMap that it owns."""

from typing import Any

import cluster
import kopf


@kopf.on.create("example.com", "v1", "apps")
@kopf.on.update("example.com", "v1", "apps")
@kopf.on.resume("example.com", "v1", "apps")
async def publish(
    spec: kopf.Spec, name: str, namespace: str | None, patch: kopf.Patch, **_: Any
) -> None:
    child = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name},
        "data": {"content": spec["content"]},
    }
    kopf.append_owner_reference(child)
    path = f"/api/v1/namespaces/{namespace}/configmaps/{name}?fieldManager=publisher&force=true"
    await cluster.write("PATCH", path, child, "application/apply-patch+yaml")
    patch.status["published"] = spec["content"]


cluster.run()
