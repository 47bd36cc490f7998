"""Proves that each rule which keeps feeds right has a test: takes the rule out of a copy of the source,
and expects the test to fail.

    python -m scripts.check_rules [WORD...]     # only the rules whose names have one of the words
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from scripts.rules import RULES, Rule

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ("clients", "mesh", "servers")
COPIED = ("clients/veery", "mesh", "scripts", "servers", "tests")


def copy(source: Path, target: Path) -> Path:
    for folder in COPIED:
        shutil.copytree(source / folder, target / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(source / "pyproject.toml", target)
    return target


def run_tests(tree: Path, tests: set[str]) -> tuple[int, list[ElementTree.Element]]:
    """Gives pytest's exit status and its report on each case."""
    report = tree / "report.xml"
    command = [sys.executable, "-m", "pytest", "-x", f"--junitxml={report}", "-k", " or ".join(tests)]
    path = os.pathsep.join(str(tree / source) for source in SOURCES)
    run = subprocess.run(
        [*command, "tests/rules", "tests/faults", "tests/storage"],
        cwd=tree,
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
    )
    return run.returncode, list(ElementTree.parse(report).iter("testcase"))


def fault_in(rule: Rule, tree: Path) -> str | None:
    """Removes the rule from `tree`, and tells what is wrong if its test does not notice."""
    for name, text, replacement in rule.edits:
        path = tree / "servers" / "veery_servers" / name
        source = path.read_text(encoding="utf-8")
        if source.count(text) != 1:
            return f"{name} has {text!r} {source.count(text)} times, not once"
        path.write_text(source.replace(text, replacement), encoding="utf-8")
    status, cases = run_tests(tree, {rule.test})
    if status == 0:
        return "the test still passes"
    if not cases:
        return "there is no such test"
    # A crash would show only that the edit broke the program.
    outcome = next(cases[-1].iterfind("*[@message]")).get("message", "")
    if not outcome.startswith(("assert ", "AssertionError", "Failed: DID NOT RAISE")):
        return f"the test failed, but not on an assertion: {outcome.splitlines()[0]}"
    return None


def main(words: list[str]) -> str | None:
    rules = [rule for rule in RULES if not words or any(word in rule.name for word in words)]
    if not rules:
        return f"no rule's name has any of: {', '.join(words)}"
    unproven = 0
    with tempfile.TemporaryDirectory() as scratch:
        whole = copy(ROOT, Path(scratch, "whole"))
        status, cases = run_tests(whole, {rule.test for rule in rules})
        if status:
            return f"with every rule in place, {cases[-1].get('name') if cases else 'pytest'} fails"
        for number, rule in enumerate(rules):
            fault = fault_in(rule, copy(whole, Path(scratch, str(number))))
            unproven += bool(fault)
            print(f"{'UNPROVEN' if fault else 'proven':9}{rule.name:58}{fault or rule.test}", flush=True)
    return f"{unproven} of {len(rules)} rules are unproven" if unproven else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
