"""`classify`: map a scene with a trained model."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any, cast

import numpy as np

from beliefmap.api.publish import MODEL_FILE, Arrays, check_folder, publish
from beliefmap.api.result import Result
from beliefmap.api.train import given_paths
from beliefmap.compiled import Floats
from beliefmap.errors import InputError
from beliefmap.geo.files import bounded_cache
from beliefmap.geo.legend import Legend
from beliefmap.geo.staging import PathLike
from beliefmap.geo.tables import listed, name_key
from beliefmap.model.fusion import Fusion
from beliefmap.model.inputs import Inputs
from beliefmap.model.mapper import Mapper
from beliefmap.model.model import UNSTORABLE, Model
from beliefmap.model.record import InputRecord
from beliefmap.model.shares import Prior
from beliefmap.notes import collect_notes, logger, note
from beliefmap.report.provenance import describe_input
from beliefmap.report.record import Record
from beliefmap.sources.block import HALO
from beliefmap.tiling import Sweep

Shares = str | Mapping[Any, float]


def classify(
    model: Model | PathLike,
    images: Any,
    *,
    output: PathLike | None = None,
    overwrite: bool = False,
    dem: Any = None,
    layers: Mapping[str, Any] | None = None,
    mask: Any = None,
    nodata: float | None = None,
    crs: Any = None,
    dem_unit: str | None = None,
    legend: PathLike | None = None,
    shares: Shares = "estimate",
    probabilities: bool = False,
    workers: int | None = None,
    tile: int | None = None,
    scheduler: str | None = None,
) -> Result:
    """Write the maps and the report to the folder `output`, or to one that lasts as long as the result.

    `shares` says how common the classes are: "estimate" from the scene, "equal", or a share for each name or code.
    """
    order = Order(output, overwrite, shares, probabilities, Sweep(workers, tile, scheduler))
    check_folder(output, overwrite, given_paths(images, dem, mask, layers, legend))
    with collect_notes():
        if not isinstance(model, Model):
            model = Model.load(Result(model).folder / MODEL_FILE if Path(model).is_dir() else model)
        if legend is not None:
            model = model.restyled(model.legend.restyled(legend))
        order.check(model.record["method"], model.legend)
        inputs = Inputs.open(images, dem, layers, mask, nodata, crs, dem_unit)
        inputs = replace(inputs, scene=model.bands.match(inputs.scene))
        logger.info(inputs.describe())
        return order.fill(model, inputs)


@dataclass(frozen=True)
class Order:
    """What to make of a scene, and where to put it."""

    output: PathLike | None
    overwrite: bool
    shares: Shares
    probabilities: bool
    sweep: Sweep

    def __post_init__(self) -> None:
        if not (isinstance(self.shares, Mapping) or str(self.shares) in ("estimate", "equal")):
            raise InputError(f"--shares takes estimate, equal or NAME=SHARE,NAME=SHARE,..., not {self.shares!r}.")

    def check(self, method: str, legend: Legend) -> None:
        """Refuse shares that do not suit the model, which need not be trained yet."""
        if method != "fusion" and self.shares != "estimate":
            raise InputError("Only the method fusion allows for class shares. Leave out --shares.")
        if not isinstance(self.shares, str):
            _given_shares(self.shares, legend)

    @bounded_cache()
    def fill(self, model: Model, inputs: Inputs) -> Result:
        mapper, legend = Mapper.of(model, inputs), model.legend
        record = cast(Record, deepcopy(model.record))
        record["inputs"] = [*_describe(mapper.inputs), *record["inputs"]]
        record["settings"] |= inputs.overrides
        if isinstance(model.method, Fusion):
            mapper = replace(mapper, prior=self._prior(mapper, model.method, legend))
            record["settings"]["shares"] = self.shares if isinstance(self.shares, str) else "given"
            for entry, share, claim in zip(record["classes"], mapper.prior.shares, mapper.prior.claims, strict=True):
                entry["share"], entry["claim"] = float(share), float(claim)

        def finish(staging: Path, record: Record, sums: Arrays) -> None:
            _check_outcome(record)
            for rule, counts in zip(record.get("rules", []), sums.get("rules", []), strict=True):
                rule["holds_pixels"], rule["violated_pixels"], rule["changed_pixels"] = map(int, counts)
            if model.storable:
                model.save(staging / MODEL_FILE)
            else:
                note(UNSTORABLE)

        result = publish(
            self.output,
            inputs.scene.grid,
            legend,
            mapper,
            record,
            sweep=self.sweep,
            halo=HALO,
            bytes_per_pixel=mapper.bytes_per_pixel,
            probabilities=self.probabilities,
            overwrite=self.overwrite,
            finish=finish,
        )
        if not model.storable or any(entry["path"] is None for entry in record["inputs"]):
            result.mapper = mapper
        return result

    def _prior(self, mapper: Mapper, fusion: Fusion, legend: Legend) -> Prior:
        if self.shares == "estimate":
            return mapper.estimate_prior(fusion, self.sweep)
        if isinstance(self.shares, str):
            return mapper.prior
        shares = _given_shares(self.shares, legend)
        return Prior(shares, shares)


def _check_outcome(record: Record) -> None:
    if not (mapped := sum(record["doubt"].values())):
        raise InputError("There is nothing to map: every pixel of the image is missing or masked.")
    if (share := record["undecided"]["pixels"] / mapped) > 0.5:
        note(
            f"{share:.0%} of the map is undecided: {record['method']} cannot tell these classes apart, or gaps leave "
            "too little of its windows. The method fusion gives every pixel a class."
        )
    elif (share := record["doubt"]["unfamiliar"] / mapped) > 0.5 and record["method"] == "fusion":
        note(f"{share:.0%} of the scene is unlike the training sites. Check the bands, or label sites in this scene.")


def _given_shares(given: Mapping[Any, float], legend: Legend) -> Floats:
    places = {str(code): index for index, code in enumerate(legend.codes)}
    places |= {name_key(name): index for index, name in enumerate(legend.names)}
    shares = np.full(len(legend), np.nan)
    for name, share in given.items():
        if (place := places.get(name_key(name))) is None:
            raise InputError(f"--shares names {name!r}, which is no class. The classes are: {listed(legend.names)}.")
        if not (isinstance(share, Real) and 0 < float(share) < np.inf):
            raise InputError(f"The share of {name} must be a number above 0, not {share!r}.")
        if not np.isnan(shares[place]):
            raise InputError(f"--shares names {legend.names[place]} twice.")
        shares[place] = share
    if missing := [name for name, share in zip(legend.names, shares, strict=True) if np.isnan(share)]:
        raise InputError(f"--shares needs a share for every class, and lacks {listed(missing)}.")
    return np.asarray(shares / shares.sum())


def _describe(inputs: Inputs) -> list[InputRecord]:
    entries = [describe_input("image", raster.paths) for raster in inputs.scene.rasters]
    entries += [describe_input("dem", inputs.terrain.paths)] if inputs.terrain else []
    entries += [describe_input("layer", layer.paths, name) for name, layer in inputs.layers.items()]
    return entries + ([describe_input("mask", inputs.mask.paths)] if inputs.mask else [])
