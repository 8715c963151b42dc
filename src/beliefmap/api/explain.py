"""`explain`: why one pixel got its class. It runs the code that made the map, so the figures are the map's own."""

from dataclasses import replace

import numpy as np

from beliefmap.api.publish import MEASURE_STEPS, MODEL_FILE, quantise
from beliefmap.api.result import Result
from beliefmap.errors import InputError
from beliefmap.evidence import UNDECIDED, Doubt
from beliefmap.geo.grid import Window
from beliefmap.geo.staging import PathLike
from beliefmap.model.fusion import Fusion
from beliefmap.model.inputs import Inputs
from beliefmap.model.mapper import Mapper
from beliefmap.model.model import Model
from beliefmap.model.shares import Prior
from beliefmap.notes import silence
from beliefmap.report.explanation import Explanation, RuleFinding, SourceFinding
from beliefmap.report.provenance import unchanged_path
from beliefmap.report.record import MEASURES, RECORD_FILE, Record
from beliefmap.sources.expertise import RuleEvidence


def explain(result: Result | PathLike, at: tuple[float, float], *, lonlat: bool = False) -> Explanation:
    """Explain the pixel at (x, y) in the map's coordinates, or at (longitude, latitude)."""
    result = result if isinstance(result, Result) else Result(result)
    mapper = result.mapper or _reopen(result)
    row, col = result.grid.locate(*at, lonlat=lonlat)
    _, rules, weighings = mapper.weigh(Window(row, col, 1, 1))
    if (weighing := next(weighings, None)) is None:
        raise InputError(f"The map has no data at {at[0]:.10g}, {at[1]:.10g}: the image is missing or masked there.")

    legend, judgement, method = result.legend, weighing.judgement[0, 0], mapper.model.method
    masses, index = weighing.masses(), int(judgement.classes)
    weights = method.weights.exponents if isinstance(method, Fusion) else np.ones(len(masses))

    def named(values: np.typing.ArrayLike) -> dict[str, float]:
        return dict(zip(legend.names, np.ravel(values).tolist(), strict=True))

    x, y = result.grid.centres(row, col)
    return Explanation(
        x=float(x),
        y=float(y),
        row=row,
        col=col,
        code=legend.undecided if index == UNDECIDED else legend.codes[index],
        name="undecided" if index == UNDECIDED else legend.names[index],
        doubt=int(judgement.doubt),
        verdict=Doubt(int(judgement.doubt)).name.lower(),
        **{name: int(quantise(getattr(judgement, name))) / MEASURE_STEPS for name in MEASURES},
        probabilities=named(np.asarray(judgement.probabilities)),
        shares=named(mapper.prior.shares) if isinstance(method, Fusion) else None,
        without_rules=(*legend.names, "undecided")[weighing.without_rules.item()],
        sources=[
            SourceFinding(name, weight, named(mass.singletons), mass.ignorance.item())
            for (name, mass), weight in zip(masses.items(), (weights * np.ravel(weighing.factor)).tolist(), strict=True)
        ],
        rules=_rule_findings(rules, isinstance(method, Fusion), legend.names) if rules else [],
    )


def _rule_findings(evidence: RuleEvidence, only_against: bool, names: tuple[str, ...]) -> list[RuleFinding]:
    rules, premises = evidence.rules, evidence.rules.findings(evidence.planes)
    findings = []
    for number, rule in enumerate(rules.rules):
        realisation, reliabilities = evidence.realisations[number].item(), evidence.expertise.reliabilities[number]
        against = {names[index]: float(reliabilities[index]) * max(0, -realisation) for index in rule.classes}
        findings.append(
            RuleFinding(rule.line, rule.text, realisation, against if only_against else {}, premises[number])
        )
    return findings


def _reopen(result: Result) -> Mapper:
    record = result.report
    if record["method"] == "fuse":
        raise InputError(
            f"{result.folder} was fused from other maps. Only results of map and classify can be explained."
        )
    model = Model.load(result.folder / MODEL_FILE)
    if not _made(model, record):
        raise InputError(
            f"The {MODEL_FILE} in {result.folder} is not the model that {RECORD_FILE} describes. Make the map again."
        )
    settings = record["settings"]
    files = {
        role: [(one["name"], unchanged_path(one, result.folder)) for one in record["inputs"] if one["role"] == role]
        for role in ("image", "dem", "layer", "mask")
    }
    with silence():  # the report already has every note
        inputs = Inputs.open(
            [path for _, path in files["image"]],
            dem=next((path for _, path in files["dem"]), None),
            layers=dict(files["layer"]),
            mask=next((path for _, path in files["mask"]), None),
            nodata=float(settings["nodata"]) if "nodata" in settings else None,
            crs=settings.get("crs"),
            dem_unit=settings.get("dem_unit"),
        )
        mapper = Mapper.of(model, replace(inputs, scene=model.bands.arrange(inputs.scene)))
    if isinstance(model.method, Fusion):
        shares, claims = np.array([(entry["share"], entry["claim"]) for entry in record["classes"]]).T
        return replace(mapper, prior=Prior(shares, claims))
    return mapper


def _made(model: Model, record: Record) -> bool:
    """Whether the report repeats the model's own record, and adds the scene's shares if the model needs them."""
    trained, shares = model.record, {"share", "claim"} if isinstance(model.method, Fusion) else set()
    return bool(
        all(trained.get(key) == record.get(key) for key in ("method", "validation"))
        and all(entry in record.get("inputs", []) for entry in trained["inputs"])
        and trained["settings"].items() <= record.get("settings", {}).items()
        and model.legend.codes == tuple(entry["code"] for entry in record["classes"])
        and all(shares <= entry.keys() for entry in record["classes"])
    )
