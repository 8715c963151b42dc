import warnings
from itertools import count

import pytest
from geo.job import save_raster
from inputs.job import GRID, HEIGHTS, report, save_image, save_sites

import beliefmap


@pytest.fixture(autouse=True)
def _no_stray_warnings():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    hidden = DeprecationWarning, PendingDeprecationWarning, ResourceWarning  # Python shows users none of these
    assert [str(warning) for warning in caught if not issubclass(warning.category, hidden)] == []


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    """A folder with the clean job, and its results by the default method and by the quickest."""
    folder = tmp_path_factory.mktemp("clean")
    image, sites = save_image(folder / "image.tif"), save_sites(folder / "sites.gpkg")
    save_raster(folder / "dem.tif", HEIGHTS, GRID)
    for method in "fusion", "icare":
        beliefmap.map(image, sites, method=method, output=folder / method, workers=1)
    return folder


@pytest.fixture
def make(run, tmp_path):
    """Run a command that writes a result, and give its folder. If it is to be `refused`, give the message."""
    numbers = count()

    def make(*arguments, refused=False):
        folder = tmp_path / f"result{next(numbers)}"
        outcome = run(*arguments, "-o", folder, "--workers", 1)
        assert outcome.status == (2 if refused else 0), outcome.err
        if refused:
            assert not folder.exists()
            return outcome.err.partition("Error: ")[2]
        assert all(note in outcome.err or arguments[0] == "classify" for note in report(folder)["notes"])
        return folder

    return make


@pytest.fixture
def mapped(make, clean):
    """`map`, with the clean image and labels unless others are given."""

    def mapped(*options, image=clean / "image.tif", labels=clean / "sites.gpkg", method="icare", refused=False):
        images = image if isinstance(image, list) else [image]
        return make("map", *images, "--labels", labels, "--method", method, *options, refused=refused)

    return mapped


@pytest.fixture
def classified(make, clean):
    """`classify`, with the model of the clean job."""
    return lambda *arguments, **expected: make("classify", clean / "fusion/model.beliefmap", *arguments, **expected)
