"""What both kopf operators need: a way to write, and their start."""

import os
from typing import Any

import aiohttp
import kopf


async def write(method: str, path: str, body: dict[str, Any], media_type: str) -> None:
    """Makes one call. kopf has no client for its handlers, and a whole one is slow to import."""
    url, headers = os.environ["WATCHCHECK_URL"] + path, {"Content-Type": media_type}
    try:
        async with aiohttp.request(method, url, json=body, headers=headers) as response:
            response.raise_for_status()
    except aiohttp.ClientError as error:
        # After any other error, kopf would wait for a minute.
        raise kopf.TemporaryError(str(error), delay=1) from error


@kopf.on.login()
def login(**kwargs: Any) -> kopf.ConnectionInfo | None:
    # Left to itself, kopf would prefer the service account of a pod that it runs in.
    return kopf.login_with_kubeconfig(**kwargs)


@kopf.on.startup()
def configure(settings: kopf.OperatorSettings, **_: Any) -> None:
    settings.posting.enabled = False
    settings.scanning.disabled = True


def run() -> None:
    kopf.configure()
    kopf.run(standalone=True, clusterwide=True)
