"""A kopf operator that reports its progress, and makes a new child each time its handler runs."""

from typing import Any

import cluster
import kopf


@kopf.on.create("example.com", "v1", "apps")
async def provision(name: str, namespace: str | None, patch: kopf.Patch, **_: Any) -> None:
    app = f"/apis/example.com/v1/namespaces/{namespace}/apps/{name}"
    progress = {"status": {"published": "soon"}}
    await cluster.write("PATCH", f"{app}/status", progress, "application/merge-patch+json")
    child = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": f"{name}-"}}
    kopf.append_owner_reference(child)
    maps = f"/api/v1/namespaces/{namespace}/configmaps"
    await cluster.write("POST", maps, child, "application/json")
    patch.status["published"] = "yes"


cluster.run()
