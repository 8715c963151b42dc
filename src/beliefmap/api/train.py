"""`train`: learn a model from a scene and its labelled sites."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from beliefmap.errors import InputError
from beliefmap.evidence import DecisionRules
from beliefmap.geo.files import bounded_cache
from beliefmap.geo.labels import Labels, read_labels
from beliefmap.geo.legend import Legend
from beliefmap.geo.scene import BandProfile
from beliefmap.geo.staging import PathLike, check_output
from beliefmap.model.fusion import DECISION, SOURCES, UNTAUGHT
from beliefmap.model.inputs import Inputs
from beliefmap.model.memory import bytes_per_pixel, plot_side
from beliefmap.model.model import UNSTORABLE, Model
from beliefmap.model.published import PUBLISHED
from beliefmap.model.record import RuleRecord
from beliefmap.model.reliability import MAX_RELIABILITY
from beliefmap.model.sites import Sites
from beliefmap.model.training import fit
from beliefmap.notes import collect_notes, logger, note
from beliefmap.report.provenance import describe_input
from beliefmap.report.text import Table, count
from beliefmap.report.training import class_records, rule_records, validation_record
from beliefmap.rules import BoundRules, parse_rules, read_rules
from beliefmap.sources.expertise import Expertise
from beliefmap.sources.source import Source
from beliefmap.tiling import Sweep

METHODS = ("fusion", *PUBLISHED)
_PIXELS_A_CLASS = 1000  # more of the same sites teach nothing new


def train(
    images: Any,
    labels: Any,
    *,
    output: PathLike | None = None,
    overwrite: bool = False,
    field: str | None = None,
    labels_layer: str | None = None,
    labels_crs: Any = None,
    ignore: Iterable[object] = (),
    legend: PathLike | None = None,
    rules: PathLike | None = None,
    method: str = "fusion",
    lead: float | None = None,
    ignorance: float | None = None,
    conflict: float | None = None,
    sources: Sequence[Any] = (),
    seed: int = 0,
    dem: Any = None,
    layers: Mapping[str, Any] | None = None,
    mask: Any = None,
    nodata: float | None = None,
    crs: Any = None,
    dem_unit: str | None = None,
    workers: int | None = None,
) -> Model:
    """Learn a model, and save it if there is an `output`.

    Images and rasters may be paths, NumPy arrays or xarray objects; labels also a GeoDataFrame.

    field : the column that holds the class
    ignore : codes, names or colours that mean "no label"
    legend : a CSV of names and colours
    rules : a file of expert rules, which may speak of the `dem` and of the `layers` by name
    method : "fusion", "jia-li", "zheng" or "icare"
    lead, ignorance, conflict : the thresholds of the decision rules; by default the method's own
    sources : your own, each a `Source` or a scikit-learn classifier
    labels_crs, crs, nodata, dem_unit : what the files lack, or have wrong
    """
    lesson = Lesson(
        labels, field, labels_layer, labels_crs, ignore, legend, rules, method, lead, ignorance, conflict, sources, seed
    )
    if output is not None:
        if sources:
            raise InputError(UNSTORABLE)
        check_output(output, overwrite, given_paths(images, dem, mask, layers, labels, rules, legend))
    with collect_notes():
        model = lesson.teach(Inputs.open(images, dem, layers, mask, nodata, crs, dem_unit), Sweep(workers))
    if output is not None:
        model.save(output, overwrite)
    return model


def given_paths(*given: Any) -> list[PathLike]:
    """The files among some arguments, which no output may replace."""
    paths: list[PathLike] = []
    for item in given:
        if isinstance(item, list | tuple | Mapping):
            paths += given_paths(*(item.values() if isinstance(item, Mapping) else item))
        elif isinstance(item, str) or hasattr(item, "__fspath__"):
            paths.append(item)
    return paths


@dataclass(frozen=True)
class Lesson:
    """What to learn from, and how."""

    labels: Any
    field: str | None
    labels_layer: str | None
    labels_crs: Any
    ignore: Iterable[object]
    legend: PathLike | None
    rules: PathLike | None
    method: str
    lead: float | None
    ignorance: float | None
    conflict: float | None
    sources: Sequence[Any]
    seed: int

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"There is no method {self.method!r}. Choose from {', '.join(METHODS)}.")
        if not (isinstance(self.seed, int | np.integer) and 0 <= self.seed < 2**31):
            raise InputError(f"The seed must be a whole number from 0 to {2**31 - 1}, not {self.seed!r}.")
        if self.rules is not None and self.method not in ("fusion", "icare"):
            raise InputError(f"The method {self.method} takes no rules. Use fusion or icare, or leave out --rules.")
        if not isinstance(self.sources, list | tuple):
            raise InputError("`sources` takes a list, even of one source.")
        if self.sources and self.method != "fusion":
            raise InputError("Only the method fusion takes your own sources.")

    @bounded_cache()
    def teach(self, inputs: Inputs, sweep: Sweep, check: Callable[[Legend], object] | None = None) -> Model:
        """The model, the same whatever the number of workers. `check` may refuse the classes before the long work."""
        with collect_notes() as notes:
            decision, own_sources, text = self._decision(), self._own_sources(), self._rule_text()
            profile = BandProfile.of(inputs.scene)
            labels = self._read_labels(inputs)
            if check:
                check(labels.legend)
            rules = None if text is None else self._bind(text, inputs, labels.legend)
            bound = rules[1] if rules else None
            inputs = inputs.used_by(bound)
            side = plot_side(bytes_per_pixel(inputs.scene.count, len(labels.legend), bound))
            sites = Sites(labels, replace(sweep, scheduler=None), int(self.seed), side)
            record: dict[str, Any] = {"method": self.method, "classes": class_records(sites)}
            _summarise(inputs, sites, record["classes"])

            fitted = fit(inputs, sites, self.method, decision, rules, own_sources)
            record["settings"] = {"seed": sites.seed, **{f"{name}_threshold": t for name, t in vars(decision).items()}}
            record["inputs"] = [describe_input("labels", labels.paths)]
            if sites.assessable.any():
                record["validation"] = validation_record(fitted.held_out, fitted.bands, sites, inputs.scene.grid)
            if self.rules and rules and fitted.expertise and fitted.realisations is not None:
                reliabilities = fitted.expertise.reliabilities if self.method == "fusion" else None
                record["rules"] = rule_records(rules[1], fitted.realisations, reliabilities, sites)
                record["inputs"].append(describe_input("rules", [Path(self.rules)]))
                _note_contradictions(record["rules"])
            record["notes"] = list(notes)
        return Model(labels.legend, profile, fitted.components, fitted.method, fitted.expertise, record)

    def _decision(self) -> DecisionRules:
        given = {"lead": self.lead, "ignorance": self.ignorance, "conflict": self.conflict}
        usual = DECISION if self.method == "fusion" else DecisionRules()
        try:
            return replace(usual, **{name: float(value) for name, value in given.items() if value is not None})
        except ValueError as error:
            raise InputError(str(error)) from None

    def _own_sources(self) -> list[Source]:
        names, sources = [*(source.name for source in SOURCES), *UNTAUGHT], []
        for given in self.sources:
            if not isinstance(given, Source) and not hasattr(given, "predict_proba"):
                raise InputError(f"{given!r} is neither a Source nor a classifier with predict_proba.")
            sources.append(given if isinstance(given, Source) else Source.of_classifier(given))
            if sources[-1].name in names:
                raise InputError(f"Two sources are called {sources[-1].name!r}. Name one with Source.of_classifier.")
            names.append(sources[-1].name)
        return sources

    def _rule_text(self) -> str | None:
        if self.rules is None:
            return None
        text = read_rules(self.rules)
        parse_rules(text, Path(self.rules).name)  # a slip shows before the labels are read
        return text

    def _read_labels(self, inputs: Inputs) -> Labels:
        labels = read_labels(
            self.labels,
            inputs.scene.grid,
            field=self.field,
            layer=self.labels_layer,
            crs=self.labels_crs,
            ignore=self.ignore,
            pixels_per_class=_PIXELS_A_CLASS,
            seed=self.seed,
            usable=inputs.usable,
        )
        if len(labels.legend) < 2:
            raise InputError(
                f"The usable labels have only one class, {labels.legend.names[0]}. A map needs two or more."
            )
        return labels if self.legend is None else replace(labels, legend=labels.legend.restyled(self.legend))

    def _bind(self, text: str, inputs: Inputs, legend: Legend) -> tuple[Expertise, BoundRules]:
        filename = Path(self.rules or "").name
        rules = inputs.bind(text, filename, legend)
        networks = rules.teach(self.seed) if self.method == "icare" else None
        untrusted = np.zeros((len(rules.rules), rules.class_count))
        return Expertise(text, filename, legend, untrusted, untrusted[0], networks), rules


def _summarise(inputs: Inputs, sites: Sites, classes: Sequence[Any]) -> None:
    logger.info(inputs.describe())
    legend = sites.labels.legend
    rows = [
        (name, entry["code"], count(entry["sites"]), count(entry["training_pixels"]))
        for name, entry in zip(legend.names, classes, strict=True)
    ]
    logger.info(Table("Training sites", ("Class", "Code", "Sites", "Pixels"), rows))
    if lone := [name for name, entry in zip(legend.names, classes, strict=True) if not entry["assessable"]]:
        note(f"Not assessable, with only one site to learn from and none to test on: {', '.join(lone)}.")


def _note_contradictions(rules: Sequence[RuleRecord]) -> None:
    for rule in rules:
        if (share := rule["contradicting_pixels"] / rule["training_pixels"]) > 0.25:
            reliability = rule["reliability"]
            effect = (
                "" if reliability is None else f" Its reliability falls from {MAX_RELIABILITY} to {reliability:.2f}."
            )
            note(f"{share:.0%} of its own training pixels contradict the rule on line {rule['line']}.{effect}")
