"""Expert knowledge: a small language that says in what context each class occurs."""

from beliefmap.rules.book import RuleBook, parse_rules, read_rules
from beliefmap.rules.bound import BoundRule, BoundRules, Finding

__all__ = ["BoundRule", "BoundRules", "Finding", "RuleBook", "parse_rules", "read_rules"]
