"""Putting outputs in place so that a failure, at any moment, leaves no partial file and loses no earlier result.

New files are written in a hidden work folder beside their destination, then renamed. The work folder is
locked while its run lives, so one found unlocked was left by a run that died.
"""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from beliefmap.errors import InputError

PathLike = str | os.PathLike[str]

# What GDAL, GIS programs and SQLite keep beside a file. Left in place, they would describe its successor wrongly.
SIDECARS = (".aux.xml", ".ovr", ".ovr.aux.xml", ".msk", ".vat.dbf", ".vat.cpg", "-wal", "-shm", "-journal")
WORK = ".beliefmap-work"


def check_output(path: PathLike, overwrite: bool, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a file that `staged_file` would refuse, before the long work of making it."""
    path = Path(path)
    _check_writable(path.parent)
    _check_replaceable([path], overwrite, inputs)


@contextmanager
def staged_file(path: PathLike, overwrite: bool, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a temporary path of the same name, which becomes `path` if the block ends well."""
    path = Path(path)
    check_output(path, overwrite, inputs)
    work = path.with_name(f".{path.name}{WORK}")
    with _locked(work, path):
        try:
            _clear(work)
            (work / "new").mkdir()
            yield work / "new" / path.name
            companions = [file for file in (work / "new").iterdir() if file.name != path.name]
            _check_replaceable([path, *(path.with_name(file.name) for file in companions)], overwrite, ())
            for suffix in SIDECARS:
                path.with_name(path.name + suffix).unlink(missing_ok=True)
            for file in (*companions, work / "new" / path.name):
                file.replace(path.with_name(file.name))
        finally:
            _clear(work)


def check_staged_folder(folder: Path, names: Sequence[str], overwrite: bool, inputs: Iterable[PathLike] = ()) -> None:
    """Recover `folder` from a run that died, then refuse it if `staged_folder` would."""
    _check_writable(folder)
    if (folder / WORK).exists():
        with _locked(folder / WORK, folder):
            _recover(folder, names)
    _check_replaceable([folder / name for name in names], overwrite, inputs)


@contextmanager
def staged_folder(
    folder: Path, names: Sequence[str], overwrite: bool, inputs: Iterable[PathLike] = ()
) -> Iterator[Path]:
    """Yield an empty folder, whose files replace the earlier result in `folder` if the block ends well.

    `names` are all the files that a result may have; nothing else in `folder` is touched, bar their sidecars.
    The last name marks a result as complete, so it leaves first and arrives last.
    """
    _check_writable(folder)
    work = folder / WORK
    with _locked(work, folder):
        _recover(folder, names)
        try:
            _check_replaceable([folder / name for name in names], overwrite, inputs)
            (work / "new").mkdir()
            yield work / "new"
            if not (work / "new" / names[-1]).exists():
                raise RuntimeError(f"The result lacks {names[-1]}.")
            _check_replaceable([folder / name for name in names], overwrite, ())
            (work / "leaving").mkdir()
            _move(reversed(_with_sidecars(names)), folder, work / "leaving")
            (work / "leaving").replace(work / "left")
            _move(_with_sidecars(names), work / "new", folder)
        finally:
            _recover(folder, names)


def _recover(folder: Path, names: Sequence[str]) -> None:
    """Undo an unfinished swap, if any, and clear the work folder. Safe to interrupt and to repeat."""
    work = folder / WORK
    if (work / "new" / names[-1]).exists():
        if (work / "left").exists():  # every old file has left, so those in the folder are new
            _move(_with_sidecars(names[:-1]), folder, work / "new")
            (work / "left").replace(work / "leaving")
        _move(_with_sidecars(names), work / "leaving", folder)
    _clear(work)


def _with_sidecars(names: Sequence[str]) -> list[str]:
    return [name + suffix for name in names for suffix in (*SIDECARS, "")]


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        if os.path.lexists(source / name):
            (source / name).replace(target / name)


def _clear(work: Path) -> None:
    for name in ("new", "leaving", "left"):
        with suppress(FileNotFoundError):
            shutil.rmtree(work / name)


def _check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is not a folder. Choose another output.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"No permission to write in {nearest}. Choose another output.")


def _check_replaceable(paths: Sequence[Path], overwrite: bool, inputs: Iterable[PathLike]) -> None:
    existing = [path for path in paths if path.exists()]
    sources = [source for source in map(Path, inputs) if source.exists()]
    for path in existing:
        if path.is_dir():
            raise InputError(f"{path} is a folder, where a file is to be written. Choose another output.")
        if any(path.samefile(source) for source in sources):
            raise InputError(f"{path} is one of the inputs, and would be replaced. Choose another output.")
    if existing and not overwrite:
        raise InputError(f"{existing[0]} already exists. Add --overwrite to replace it, or choose another output.")


@contextmanager
def _locked(work: Path, output: Path) -> Iterator[None]:
    """Hold the work folder alone. Afterwards remove it, and the folders made for it, if they are empty."""
    made = [work, *(folder for folder in work.parents if not folder.exists())]
    work.mkdir(parents=True, exist_ok=True)
    lock = work / "lock"
    with ExitStack() as stack:
        try:
            stack.enter_context(_lock_file(lock))
        except (BlockingIOError, FileNotFoundError):
            raise InputError(f"Another run is writing {output}. Wait for it, or choose another output.") from None
        try:
            yield
        finally:
            stack.close()
            with suppress(OSError):
                for folder in made:
                    folder.rmdir()


@contextmanager
def _lock_file(path: Path) -> Iterator[None]:
    """A lock that the system releases when its process dies. Raises BlockingIOError if it is taken."""
    if sys.platform == "win32":
        try:
            path.unlink(missing_ok=True)  # Windows refuses while another process has it open
            descriptor = os.open(path, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        except (PermissionError, FileExistsError) as error:
            raise BlockingIOError from error
        with os.fdopen(descriptor):
            yield
    else:
        import fcntl

        with path.open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                raise BlockingIOError  # its holder has just removed the file we opened
            try:
                yield
            finally:
                path.unlink()
