"""From the text of a rule file to its statements, with errors that point at the fault."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput, v_args
from lark.visitors import Transformer_NonRecursive

from beliefmap.rules import syntax
from beliefmap.rules.syntax import COMPASS, DEGREES, LANDFORMS, Let, Name, Place, Premise, Quantity, Rule, suggestion

MAX_LINE = 4000  # characters
MAX_NESTING = 32
MAX_NUMBER = 1e30
MAX_PREMISES = 32  # in one rule

_UNITS = {"k": "km", "m": "m", "f": "ft", "d": "deg", "°": "deg", "p": "%", "%": "%"}  # by first letter
_OPERATORS = {"PLUS": "+", "MINUS": "-", "TIMES": "*", "OVER": "/"}
_WORDS = {"FREQUENCY": tuple(DEGREES), "DIRECTION": COMPASS, "LANDFORM": LANDFORMS}
_TERMS = {
    "FREQUENCY": f"a frequency word ({', '.join(DEGREES)})",
    "LANDFORM": f"a landform ({', '.join(LANDFORMS)})",
    "DIRECTION": "a direction such as north or southwest",
    "UNIT": "a unit (m, km, ft, deg, %)",
    "LABEL": "a class",
    "NAME": "a name",
    "NUMBER": "a number",
    "COLON": "`:`",
    "COMMA": "`,`",
    "EQUAL": "`=`",
    "LPAR": "`(`",
    "RPAR": "`)`",
    "TIMES": "one of + - * /",
    "_PLUS_MINUS": "`+-`",
    "$END": "the end of the line",
}
_KEYWORDS = ("and", "or", "above", "below", "from", "to", "is", "facing", "on", "within", "of", "in")


@cache
def _parser() -> Lark:
    grammar = (files(__package__) / "grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", propagate_positions=True)


def statements(text: str, filename: str) -> Iterator[Let | Rule]:
    for number, line in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1):
        start = Place(filename, number, 1, line)
        if line.lstrip()[:1] in ("", "#"):
            continue
        if len(line) > MAX_LINE:
            raise start.error(f"A line may have at most {MAX_LINE} characters. Split it into several rules.")
        yield _Builder(start).build(_parse(start))


def _parse(start: Place) -> Tree[Token]:
    parser: Any = _parser().parse_interactive(start.text)
    depth = end = 0
    tokens = []
    try:
        for token in parser.lexer_thread.lex(parser.parser_state):
            depth += (token.type == "LPAR") - (token.type == "RPAR")
            if depth > MAX_NESTING:
                raise replace(start, column=end + 1).error(f"Brackets may nest at most {MAX_NESTING} deep.")
            if token.type == "NUMBER" and float(token) > MAX_NUMBER:
                raise replace(start, column=token.column).error(f"This number is too large. The limit is {MAX_NUMBER}.")
            parser.feed_token(token)
            tokens.append(token)
            end = token.end_pos
        tree: Tree[Token] = parser.feed_eof()
    except UnexpectedInput:
        column = len(start.text) - len(start.text[end:].lstrip()) + 1
        place = replace(start, column=column)
        parser = _parser().parse_interactive("")  # afresh: the failed one has reduced too far to list every choice
        for token in tokens:
            parser.feed_token(token)
        raise place.error(_complaint(place, parser.accepts())) from None
    return tree


def _complaint(place: Place, expected: set[str]) -> str:
    """Say what could have stood at `place`, and which slip is likely."""
    rest = place.text[place.column - 1 :]
    word = re.match(r"[\w-]+|[^#]?", rest)[0]  # type: ignore[index]
    keywords = [keyword for keyword in _KEYWORDS if f"_{keyword.upper()}" in expected]
    choices = [f"`{keyword}`" for keyword in keywords] + [term for kind, term in _TERMS.items() if kind in expected]
    listed = " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))
    message = f"Expected {listed}, but " + (f"found `{word}`." if word else "the line ends.")
    if "COLON" in expected and "=" in place.text.partition("#")[0]:
        return f"{message} A formula starts with `let`, as in `let ratio = band4 / band3`."
    if "COLON" in expected:
        return f"{message} A rule reads `class: frequency condition`, as in `water: never slope above 5`."
    if re.match(r"\d[,\s]+\d", place.text[len(place.text[: place.column - 1].rstrip()) - 1 :]):
        return f"{message} Write numbers as 1600 or 0.25: a decimal point, and no separator of thousands."
    if word in ("<", ">", "="):
        return f"{message} Comparisons are written in words."
    if word == "(" and expected & {"FREQUENCY", "_FACING"}:
        return f"{message} A rule has no brackets: `and` binds tighter than `or`, and lines are joined by `and`."
    return message + suggestion(word, [*keywords, *(w for kind in sorted(expected) for w in _WORDS.get(kind, ()))])


def _azimuth(direction: str) -> float:
    return 45.0 * COMPASS.index(_plain(direction).replace("-", ""))


def _plain(keyword: str) -> str:
    """Lower case, with the Turkish İ and ı, which the grammar takes for i."""
    return keyword.replace("İ", "i").replace("ı", "i").casefold()


@v_args(inline=True)
class _Builder(Transformer_NonRecursive[Token, Any]):
    """One method for each production of the grammar."""

    def __init__(self, start: Place) -> None:
        super().__init__(visit_tokens=False)
        self.start = start

    def build(self, tree: Tree[Token]) -> Let | Rule:
        statement: Let | Rule = self.transform(tree)
        if isinstance(statement, Rule):
            _check(statement)
        return statement

    def _at(self, token: Token) -> Place:
        return replace(self.start, column=(token.start_pos or 0) + 1)

    def name(self, token: Token) -> Name:
        return Name(token[1:-1] if token.type == "QUOTED" else str(token), self._at(token))

    def quantity(self, minus: Token | None, number: Token, unit: Token | None) -> Quantity:
        symbol = _UNITS[_plain(unit)[0]] if unit else None
        return Quantity(-float(number) if minus else float(number), symbol, self._at(minus or number))

    def constant(self, number: Token) -> tuple[Any, ...]:
        return (float(number),)

    def variable(self, name: Name) -> tuple[Any, ...]:
        return (name,)

    def negative(self, _: Token, operand: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*operand, -1.0, "*")

    def operation(self, left: tuple[Any, ...], operator: Token, right: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*left, *right, _OPERATORS[operator.type])

    def let(self, name: Name, formula: tuple[Any, ...]) -> Let:
        return Let(name, formula)

    def above(self, name: Name, low: Quantity, ramp: Quantity | None) -> syntax.Between:
        return syntax.Between(name, low, None, ramp)

    def below(self, name: Name, high: Quantity, ramp: Quantity | None) -> syntax.Between:
        return syntax.Between(name, None, high, ramp)

    def between(self, name: Name, low: Quantity, high: Quantity, ramp: Quantity | None) -> syntax.Between:
        low, high = replace(low, unit=low.unit or high.unit), replace(high, unit=high.unit or low.unit)
        return syntax.Between(name, low, high, ramp)

    def category(self, name: Name, *codes: Quantity) -> syntax.Category:
        return syntax.Category(name, codes)

    def facing(self, direction: Token, ramp: Quantity | None) -> syntax.Facing:
        return syntax.Facing(_azimuth(direction), ramp)

    def on(self, landform: Token) -> syntax.Landform:
        return syntax.Landform(_plain(landform))

    def near(self, reach: Quantity, name: Name, ramp: Quantity | None) -> syntax.Near:
        return syntax.Near(name, reach, ramp)

    def toward(self, direction: Token, name: Name, reach: Quantity | None, ramp: Quantity | None) -> syntax.Near:
        return syntax.Near(name, reach, ramp, _azimuth(direction))

    def inside(self, name: Name, ramp: Quantity | None) -> syntax.Inside:
        return syntax.Inside(name, ramp)

    @v_args(meta=True)
    def premise(self, meta: Any, parts: list[Any]) -> Premise:
        frequency, negation, condition = parts
        text = self.start.text[meta.start_pos : meta.end_pos]
        return Premise(_plain(frequency), negation is not None, condition, text, self._at(frequency))

    def conjunction(self, *parts: Any) -> tuple[Any, ...]:
        return parts

    labels = conjunction

    @v_args(meta=True)
    def rule(self, meta: Any, parts: list[Any]) -> Rule:
        return Rule(parts[0], tuple(parts[1:]), self.start.text[meta.start_pos : meta.end_pos])


def _check(rule: Rule) -> None:
    if len(rule.premises) > MAX_PREMISES:
        place = rule.premises[MAX_PREMISES].place
        raise place.error(f"A rule may have at most {MAX_PREMISES} premises. Several lines are joined by `and`.")
    for left, right in zip(rule.conjunctions, rule.conjunctions[1:], strict=False):
        if left[-1].frequency == right[0].frequency == "never" and 1 in (len(left), len(right)):
            raise right[0].place.error(
                "`never A or never B` fails only where A and B are both true. "
                "To rule out each of them, write `never A and never B`."
            )
