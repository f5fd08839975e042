"""A list and kr8s's watch. The retry after an exception or an end is this program's own."""

import asyncio

import kr8s.asyncio

from mirror import KUBECONFIG, SELECTOR, Mirror


async def follow(api: kr8s.asyncio.Api, mirror: Mirror) -> None:
    kind = "configmaps"
    if mirror.version is None:
        # `get` does not tell the version of its list.
        async with api.async_get_kind(kind, kr8s.ALL, SELECTOR) as (_, response):
            listed = response.json()
        metadata = [item["metadata"] for item in listed["items"] or []]
        mirror.replace(metadata, listed["metadata"]["resourceVersion"])
    async for event_type, item in api.watch(kind, kr8s.ALL, SELECTOR, since=mirror.version):
        mirror.take(event_type, item.raw["metadata"])


async def main() -> None:
    api, mirror = await kr8s.asyncio.api(kubeconfig=KUBECONFIG), Mirror()
    while True:
        try:
            await follow(api, mirror)
            await asyncio.sleep(mirror.pause())
        except kr8s.ServerError as error:
            answer = error.response
            await asyncio.sleep(
                mirror.fail(answer.status_code, answer.headers) if answer else mirror.fail()
            )
        except Exception:
            await asyncio.sleep(mirror.fail())


asyncio.run(main())
