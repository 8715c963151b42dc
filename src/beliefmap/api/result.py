"""A finished map, as Python sees it."""

from os import PathLike
from pathlib import Path

from beliefmap.report.record import read_record


class Result(PathLike[str]):
    def __init__(self, folder: str | PathLike[str]) -> None:
        self.report = read_record(folder)
        self.folder = Path(folder).absolute()

    def __fspath__(self) -> str:
        return str(self.folder)
