from scripts.check_rules import ROOT
from scripts.rules import RULES


def test_each_rule_is_still_where_the_checker_removes_it():
    servers = ROOT / "servers" / "veery_servers"
    edits = [(rule.name, file, text) for rule in RULES for file, text, _ in rule.edits]
    assert [name for name, file, text in edits if (servers / file).read_text().count(text) != 1] == []
