"""A list and kubernetes_asyncio's Watch. The retry after an exception is this program's own."""

import asyncio

from kubernetes_asyncio import client, config, watch

from mirror import KUBECONFIG, SELECTOR, Mirror


async def follow(api: client.ApiClient, mirror: Mirror) -> None:
    list_config_maps = client.CoreV1Api(api).list_config_map_for_all_namespaces
    if mirror.version is None:
        listed = await list_config_maps(label_selector=SELECTOR or "")
        metadata = api.sanitize_for_serialization([item.metadata for item in listed.items])
        mirror.replace(metadata, listed.metadata.resource_version)
    options = {"label_selector": SELECTOR, "resource_version": mirror.version}
    async with watch.Watch().stream(list_config_maps, **options) as events:
        async for event in events:
            mirror.take(event["type"], event["raw_object"]["metadata"])


async def main() -> None:
    await config.load_kube_config(KUBECONFIG)
    api, mirror = client.ApiClient(), Mirror()
    while True:
        try:
            await follow(api, mirror)
        except client.ApiException as error:
            await asyncio.sleep(mirror.fail(error.status, error.headers))
        except Exception:
            await asyncio.sleep(mirror.fail())


asyncio.run(main())
