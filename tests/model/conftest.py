import pytest
from model import landscape

import beliefmap


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("landscape")
    landscape.save(folder)
    return folder


@pytest.fixture(scope="session")
def context(files):
    return {"dem": files / "dem.tif", "layers": {"river": files / "river.gpkg"}}


@pytest.fixture(scope="session")
def mapped(files, context):
    """The default method, with every kind of source."""
    job = {"field": "code", "rules": files / "land.rules", "probabilities": True}
    return beliefmap.map(files / "scene.tif", files / "sites.gpkg", output=files / "cover", **job, **context)


@pytest.fixture(scope="session")
def plain(files):
    """A model of the default method, from the image alone."""
    return beliefmap.train(files / "scene.tif", files / "sites.gpkg", field="code")
