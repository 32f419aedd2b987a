"""OpenLineage's own client reads the events, and they meet what DataHub and Marquez need besides the schema."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from openlineage.client import facet_v2 as facets
from openlineage.client.serde import Serde

INPUTS = [
    "-d postgres --database shop fixtures/warehouse",
    "-d postgres --database shop fixtures/standard examples/routines.sql",
    "-d mysql --database shop --schema fixtures/schema.sql fixtures/mysql",
    "-d starrocks --database shop fixtures/starrocks",
]


@pytest.fixture(params=INPUTS)
def events(request, lineage, root, monkeypatch):
    monkeypatch.chdir(root)
    events = lineage("analyze", "--format", "openlineage", *request.param.split())
    assert len(events) > 5
    return events


def schema(fields):
    module = facets.schema_dataset
    return module.SchemaDatasetFacet([module.SchemaDatasetFacetFields(**field, fields=None) for field in fields])


def column_lineage(fields, dataset):
    module = facets.column_lineage_dataset

    def inputs(listed):
        return [
            module.InputField(
                **{**one, "transformations": [module.Transformation(**t) for t in one["transformations"]]}
            )
            for one in listed
        ]

    by_column = {name: module.Fields(inputs(field["inputFields"])) for name, field in fields.items()}
    return module.ColumnLineageDatasetFacet(by_column, inputs(dataset))


def lifecycle(lifecycleStateChange, previousIdentifier=None):
    module = facets.lifecycle_state_change_dataset
    previous = previousIdentifier and module.PreviousIdentifier(**previousIdentifier)
    return module.LifecycleStateChangeDatasetFacet(module.LifecycleStateChange(lifecycleStateChange), previous)


READERS = {
    "processing_engine": facets.processing_engine_run.ProcessingEngineRunFacet,
    "jobType": facets.job_type_job.JobTypeJobFacet,
    "sql": facets.sql_job.SQLJobFacet,
    "schema": schema,
    "columnLineage": column_lineage,
    "lifecycleStateChange": lifecycle,
}


def contents(facet):
    return {key: value for key, value in facet.items() if not key.startswith("_")}


def test_the_client_reads_every_facet_whole(events):
    seen = set()
    for event in events:
        for owner in [event["run"], event["job"], *event["inputs"], *event["outputs"]]:
            for name, facet in owner["facets"].items():
                written = Serde.to_dict(READERS[name](**contents(facet)))
                assert contents(written) == contents(facet)
                # The client may know a later version of the schema.
                assert written["_schemaURL"].split("#")[1] == facet["_schemaURL"].split("#")[1]
                seen.add(name)
    assert seen == set(READERS)


def test_every_edge_joins_typed_fields_of_its_event(events):
    def fields(dataset):
        listed = dataset["facets"]["schema"]["fields"]
        assert all(field["type"] and field["name"] != "*" for field in listed)
        return {(dataset["namespace"], dataset["name"], field["name"]) for field in listed}

    for event in events:
        sources = set().union(*map(fields, event["inputs"]))
        for output in event["outputs"]:
            targets = {name for _, _, name in fields(output)}
            lineage = output["facets"].get("columnLineage", {"fields": {}, "dataset": []})
            assert set(lineage["fields"]) <= targets
            for inputs in [lineage["dataset"], *(field["inputFields"] for field in lineage["fields"].values())]:
                assert {(one["namespace"], one["name"], one["field"]) for one in inputs} <= sources


def test_each_event_is_a_run_of_its_own_job(events):
    assert len({event["run"]["runId"] for event in events}) == len(events)
    assert len({event["job"]["name"] for event in events}) == len(events)


@pytest.fixture
def catalog():
    """A server on loopback that answers with `status`, and keeps the path, token and body of each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.received.append((self.path, self.headers["Authorization"], body))
            self.send_response(server.status)
            self.send_header("Content-Length", "0")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.status = [], 201
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def send(events, catalog, root, folder):
    # The developer's own settings must not send the events elsewhere.
    settings = {name: value for name, value in os.environ.items() if not name.startswith("OPENLINEAGE")}
    settings |= {"HOME": str(folder), "no_proxy": "127.0.0.1", "OPENLINEAGE_API_KEY": "key"}
    settings["OPENLINEAGE_URL"] = f"http://127.0.0.1:{catalog.server_port}"
    lines = "".join(json.dumps(event) + "\n" for event in events)
    command = [sys.executable, root / "examples/send_openlineage.py"]
    return subprocess.run(command, input=lines, text=True, cwd=folder, env=settings, capture_output=True)


def test_the_example_sends_every_event_and_fails_if_one_is_refused(lineage, catalog, root, tmp_path):
    events = lineage("analyze", "-d", "postgres", "--format", "openlineage", root / "fixtures/warehouse")
    assert send(events, catalog, root, tmp_path).stderr == f"events sent by http: {len(events)}\n"
    for event, (path, token, body) in zip(events, catalog.received, strict=True):
        assert (path, token) == ("/api/v1/lineage", "Bearer key")
        assert body["job"] == event["job"]
        assert body["run"]["facets"]["processing_engine"] == event["run"]["facets"]["processing_engine"]
        for side in ("inputs", "outputs"):
            assert [dataset["facets"] for dataset in body[side]] == [dataset["facets"] for dataset in event[side]]
    catalog.status = 400
    assert send(events, catalog, root, tmp_path).returncode == 1
