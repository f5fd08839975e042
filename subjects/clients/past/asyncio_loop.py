"""A list and a loop around kubernetes_asyncio's Watch. It shows only its requests and its exit."""

import asyncio
import os

from aiohttp import ClientError
from kubernetes_asyncio import client, config, watch

GONE = 410
SELECTOR = os.getenv("WATCHCHECK_SELECTOR")


async def follow() -> None:
    await config.load_kube_config(os.environ["KUBECONFIG"])
    list_config_maps = client.CoreV1Api().list_config_map_for_all_namespaces
    version: str | None = None
    while True:
        try:
            if version is None:
                listed = await list_config_maps(label_selector=SELECTOR)
                version = listed.metadata.resource_version
            options = {"label_selector": SELECTOR, "resource_version": version}
            async for event in watch.Watch().stream(list_config_maps, **options):
                version = event["raw_object"]["metadata"]["resourceVersion"]
        except client.ApiException as error:
            if error.status == GONE:
                version = None
        except ClientError:
            pass
        await asyncio.sleep(1)


asyncio.run(follow())
