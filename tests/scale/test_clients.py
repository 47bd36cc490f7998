"""The TypeScript and Go clients against a live instance, and the checks that keep them to the protos."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.api.checking import feed
from tests.deployment import Deployment
from tests.sdk.conftest import relay  # noqa: F401
from veery_servers.gateway.routes import public_services

ROOT = Path(__file__).parents[2]
COMMANDS = {
    "typescript": {"example": "npm run --silent example", "tests": "npm test"},
    "go": {"example": "go run ./example", "tests": "go test -count=1 ."},
}


@pytest.fixture(scope="module")
async def shared(stores):
    subprocess.run(["npm", "ci"], cwd=ROOT / "clients/typescript", check=True)  # noqa: ASYNC221
    async with Deployment(stores.postgres.url, stores.valkey.url) as deployment:
        yield deployment


async def run(language, command, address, token):
    done = await asyncio.to_thread(
        subprocess.run,
        COMMANDS[language][command].split(),
        cwd=ROOT / "clients" / language,
        env=os.environ | {"VEERY_ADDRESS": address, "VEERY_TOKEN": token},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("language", COMMANDS)
async def test_the_example_runs_though_answers_are_lost(shared, relay, language):  # noqa: F811
    relay.answers_to_lose = 2
    printed = await run(language, "example", relay.address, shared.settings.token)
    ids, handles, texts = zip(*map(str.split, printed.splitlines()), strict=True)
    author = await shared.client.get_user(handle=handles[0].removeprefix("@"))
    assert (list(map(int, ids)), texts) == (await feed(shared.client, author.id), ("three", "two", "one"))
    assert relay.calls == ["CreateUser"] * 4 + ["Follow"] + ["Post"] * 3 + ["GetHome"] * 2


@pytest.mark.parametrize("language", COMMANDS)
async def test_its_own_tests_pass(shared, language):
    await run(language, "tests", shared.address, shared.settings.token)


def test_the_generated_code_is_up_to_date():
    subprocess.run([sys.executable, ROOT / "scripts/generate_clients.py", "--check"], check=True)


@pytest.mark.parametrize(
    ("file", "stub"), [("typescript/src/client.ts", "createClient({},"), ("go/client.go", ".New{}Client(")]
)
def test_each_public_service_has_a_stub(file, stub):
    source = (ROOT / "clients" / file).read_text()
    assert [each.name for each in public_services() if stub.format(each.name) not in source] == []


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (ROOT / "clients/typescript/package-lock.json").read_text()


def test_a_breaking_change_is_caught_without_any_history(tmp_path):
    shutil.copytree(ROOT / "protos", tmp_path / "protos")
    shutil.copy(ROOT / "buf.yaml", tmp_path)
    proto = tmp_path / "protos/veery/api/types/v1/media.proto"
    proto.write_text(proto.read_text().replace("int64 id = 1;", "string id = 1;"))
    command = [Path(sys.executable).with_name("buf"), "breaking", "--against", "protos/baseline.binpb"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, 'on message "Media" changed type' in done.stdout) == (100, True), done
