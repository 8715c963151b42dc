"""A whole rule file: read, parsed, and bound to a scene."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from beliefmap.errors import InputError
from beliefmap.geo.grid import Grid
from beliefmap.geo.layers import Layer
from beliefmap.geo.legend import Legend
from beliefmap.geo.terrain import Terrain
from beliefmap.rules.bound import BoundRule, BoundRules
from beliefmap.rules.premises import bind_premise
from beliefmap.rules.scope import Scope, band_position, class_index
from beliefmap.rules.syntax import FROM_DEM, Let, Name, Place, Rule

MAX_SIZE = 200_000  # characters
MAX_RULES = 1000
MAX_LETS = 200


def read_rules(path: str | PathLike[str]) -> str:
    """The text of a rule file, cut just past the limit that `parse_rules` enforces."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            return file.read(MAX_SIZE + 1)
    except OSError as error:
        raise InputError(f"Cannot read the rule file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The rule file {path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None


@dataclass(frozen=True)
class RuleBook:
    rules: tuple[Rule, ...]
    lets: tuple[Let, ...]  # those that the rules use

    def bind(
        self,
        legend: Legend,
        band_names: Sequence[str],
        terrain: Terrain | None,
        layers: Mapping[str, Layer],
        grid: Grid,
    ) -> BoundRules:
        """Check every class, name and unit against a scene."""
        scope = Scope(band_names, terrain, layers, grid)
        for let in self.lets:
            scope.define(let)
        rules = tuple(
            BoundRule(
                rule.labels[0].place.line,
                rule.text,
                tuple(dict.fromkeys(class_index(label, legend) for label in rule.labels)),
                tuple(tuple(bind_premise(premise, scope) for premise in premises) for premises in rule.conjunctions),
            )
            for rule in self.rules
        )
        return BoundRules(rules, scope.finish(), len(legend), frozenset(scope.used_layers), scope.used_terrain)


def parse_rules(text: str, filename: str = "rules") -> RuleBook:
    """Check all that can be checked without a scene. Any fault is an InputError that gives its line and column."""
    from beliefmap.rules.parser import statements

    start = Place(filename, 1, 1, "".join(text[:200].splitlines()[:1]))
    if len(text) > MAX_SIZE:
        raise start.error(f"A rule file may have at most {MAX_SIZE:,} characters. Is this the right file?")
    rules: list[Rule] = []
    lets: dict[str, Let] = {}
    for statement in statements(text, filename):
        if isinstance(statement, Let):
            _check_name(statement.name, lets)
            lets[statement.name.key] = statement
        elif len(rules) < MAX_RULES:
            rules.append(statement)
        else:
            raise statement.labels[0].place.error(f"A file may have at most {MAX_RULES} rules.")
    if not rules:
        raise start.error("The file has no rules. A rule reads like `water: never slope above 5 deg`.")
    return RuleBook(tuple(rules), _used(lets, rules))


def _check_name(name: Name, lets: Mapping[str, Let]) -> None:
    if name.key in lets:
        raise name.place.error(f"`{name.text}` is already defined on line {lets[name.key].name.place.line}.")
    if name.key in FROM_DEM or band_position(name.key):
        raise name.place.error(f"`{name.text}` already has a meaning. Choose another name.")
    if len(lets) == MAX_LETS:
        raise name.place.error(f"A file may have at most {MAX_LETS} `let` lines.")


def _used(lets: Mapping[str, Let], rules: Sequence[Rule]) -> tuple[Let, ...]:
    """The lets that the rules need. A let uses only earlier ones, so one pass backwards finds them all."""
    wanted = {name.key for rule in rules for name in rule.names}
    for key, let in reversed(list(lets.items())):
        for name in let.names:
            if name.key in lets and (line := lets[name.key].name.place.line) >= name.place.line:
                raise name.place.error(f"A `let` may use only those above it, and `{name.text}` is on line {line}.")
        if key in wanted:
            wanted.update(name.key for name in let.names)
    return tuple(let for key, let in lets.items() if key in wanted)
