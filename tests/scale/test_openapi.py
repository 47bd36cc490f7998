"""Schemathesis makes requests from the OpenAPI document, well formed and not, and checks the answers."""

import json
import re
import subprocess
import sys

import httpx
import pytest

import veery.testing

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.fixture(scope="module")
def instance():
    with veery.testing.local_instance(user_write_rate=0) as running:
        yield running


def populate(v, first_id):
    """Gives a user, and some ids that exist."""
    user, friend, shy = [
        v.create_user(f"u{first_id + n}", id=first_id + n, protected=n == 2).id for n in range(3)
    ]
    v.follow(user, friend)
    tweets = [v.post(author, f"#plum @u{user} example.com").id for author in (user, friend, shy)]
    return user, [user, friend, shy, *tweets, v.post(friend, "so", reply_to=tweets[0], quote=tweets[1]).id]


def is_actor(part):
    """The token's user is the only one that gets past the gate, and is filled in."""
    return isinstance(part, dict) and "Who acts" in str(part.get("schema", part).get("description"))


def prefer(ids, part):
    """With random ids alone, nearly every call would end at NOT_FOUND."""
    if isinstance(part, list):
        return [prefer(ids, each) for each in part if not is_actor(each)]
    if not isinstance(part, dict):
        return part
    if part.get("format") == "int64":
        return {"anyOf": [{"type": "string", "enum": list(map(str, ids))}, part]}
    return {name: prefer(ids, each) for name, each in part.items() if not is_actor(each)}


def group_of(path, operations):
    """Those that take things away run apart, or the others would find nothing left to act on."""
    described = json.dumps(operations)
    if "text/event-stream" in described:
        return "streams, which have no end to wait for"
    if path == "/rpc/RevokeTokens" or not ("Who acts" in described or re.search("Batch|^(?!/rpc/)", path)):
        return "root"
    return "removals" if re.search("Block|Delete|Purge", path) else "user"


@pytest.mark.parametrize(("group", "first_id"), [("user", 10), ("removals", 20), ("root", 30)])
def test_no_request_gets_a_5xx_and_every_answer_fits_the_document(instance, group, first_id, tmp_path):
    with instance.client() as v:
        user, ids = populate(v, first_id)
        token = instance.token if group == "root" else v.create_token(user)
    url = f"http://{instance.http_address}"
    document = httpx.get(f"{url}/openapi.json", trust_env=False).json()
    paths = {path: each for path, each in document["paths"].items() if group_of(path, each) == group}
    (tmp_path / "openapi.json").write_text(json.dumps(prefer(ids, document | {"paths": paths})))

    options = f"--url {url} --seed 1 --max-examples 30 --phases coverage,fuzzing --checks {CHECKS} --no-color"
    command = [sys.executable, "-m", "schemathesis.cli", "run", "openapi.json", *options.split()]
    command += ["--suppress-health-check", "all", "--header", f"Authorization: Bearer {token}"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert re.search(rf"Tested: {len(paths)}\b", run.stdout)
    assert '"level": "ERROR"' not in instance.log()
