"""Sends OpenLineage events to a catalog, with the client in the package openlineage-python.

    lineage analyze --db postgres://db.example.com/shop --format openlineage | python examples/send_openlineage.py

The client finds the catalog by its own settings, in `openlineage.yml` or the environment:

    Marquez   OPENLINEAGE_URL=http://marquez:5000
    DataHub   OPENLINEAGE_URL=http://datahub-gms:8080 OPENLINEAGE_ENDPOINT=openapi/openlineage/api/v1/lineage

OPENLINEAGE_API_KEY holds a token. From Python, give `send` the events of `project.openlineage_events()`.
"""

import json
import sys
from collections.abc import Iterable
from typing import Any

from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState

Json = dict[str, Any]


def as_run_event(event: Json) -> RunEvent:
    """The client takes only its own classes. It passes facets on as they are."""
    return RunEvent(
        eventType=RunState(event["eventType"]),
        eventTime=event["eventTime"],
        producer=event["producer"],
        run=Run(**event["run"]),
        job=Job(**event["job"]),
        inputs=[InputDataset(**dataset) for dataset in event["inputs"]],
        outputs=[OutputDataset(**dataset) for dataset in event["outputs"]],
    )


def send(events: Iterable[Json], client: OpenLineageClient) -> int:
    """Returns how many were sent. An event that the catalog refuses raises the client's error."""
    count = 0
    for event in events:
        client.emit(as_run_event(event))
        count += 1
    return count


def main() -> None:
    client = OpenLineageClient()
    try:
        count = send(map(json.loads, filter(bytes.strip, sys.stdin.buffer)), client)
    finally:
        client.close()
    print(f"events sent by {client.transport.kind}: {count}", file=sys.stderr)


if __name__ == "__main__":
    main()
