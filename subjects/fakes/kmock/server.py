"""Serves ConfigMaps from kmock's emulator on a free loopback port, and prints its URL."""

import asyncio

import kmock


async def main() -> None:
    async with kmock.KubernetesEmulator() as emulator, kmock.Server(emulator):
        emulator.resources["v1/configmaps"] = kmock.ResourceInfo(kind="ConfigMap", namespaced=True)
        print(str(emulator.url).rstrip("/"), flush=True)
        await asyncio.Event().wait()


asyncio.run(main())
