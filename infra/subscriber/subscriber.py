"""Removes an instance's host from Icinga once Sexton has announced that the instance is gone."""

import json
import os
from base64 import b64encode
from typing import TypedDict
from urllib.error import HTTPError
from urllib.request import Request, urlopen


class Detail(TypedDict):
    """The part of the event's detail that this subscriber reads."""

    instanceId: str


class InstanceGone(TypedDict):
    """A `Sexton Instance Gone` event."""

    detail: Detail


def handle(event: InstanceGone, _context: object) -> None:
    """Raises if Icinga refuses, so that Lambda retries and then dead-letters the event.

    The event can come late or twice, when a replacement may hold the instance's names and
    addresses. So the host is found by the instance's ID, which is never used again.
    """
    instance = event["detail"]["instanceId"]
    query = {"filter": "host.vars.instance_id == id", "filter_vars": {"id": instance}, "cascade": True}
    login = b64encode(os.environ["ICINGA_LOGIN"].encode()).decode()
    request = Request(
        os.environ["ICINGA_URL"].rstrip("/") + "/v1/objects/hosts",
        method="DELETE",
        data=json.dumps(query).encode(),
        headers={"Accept": "application/json", "Authorization": f"Basic {login}"},
    )
    try:
        with urlopen(request, timeout=10) as reply:
            print(f"Removed {len(json.load(reply)['results'])} hosts of {instance} from Icinga")
    except HTTPError as refusal:
        # A proxy's 404 is not Icinga's word that there is no such host.
        if refusal.code != 404 or b"No objects found" not in refusal.read():
            raise
        print(f"Icinga has no host of {instance}")
