import itertools
import os
import subprocess
import sys
from pathlib import Path

import pytest

from beliefmap.errors import InputError
from beliefmap.geo.staging import check_output, check_staged_folder, staged_file, staged_folder

NAMES = ("a.tif", "b.tif", "optional.tif", "report.json")
THEIRS = {"notes.txt": "theirs", "a.qml": "theirs"}
OLD = dict.fromkeys(["a.tif", "a.tif.aux.xml", "a.tif.ovr", "optional.tif", "report.json"], "old")
NEW = dict.fromkeys(["a.tif", "b.tif", "b.tif.aux.xml", "report.json"], "new")


def fill(folder, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def contents(folder):
    return {path.name: path.is_file() and path.read_text() for path in folder.iterdir()}


def replace(folder, overwrite=True, inputs=()):
    with staged_folder(folder, NAMES, overwrite, inputs) as staging:
        fill(staging, NEW)


class Stop(BaseException):
    pass


def stopped_at(step, action, *, dead):
    """Stop `action` at its nth change to the disk. A dead process, unlike an interrupted one, changes nothing more."""
    calls = itertools.count()

    def guarded(change):
        def call(*arguments, **options):
            number = next(calls)
            if number == step or (dead and number > step):
                raise Stop
            return change(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "unlink", "mkdir", "rmdir"):
            patch.setattr(os, name, guarded(getattr(os, name)))
        try:
            action()
        except Stop:
            return True
    return False


def test_overwrite_replaces_only_the_result(tmp_path):
    fill(tmp_path, OLD | THEIRS)
    with pytest.raises(InputError, match="--overwrite"):
        replace(tmp_path, overwrite=False)
    assert contents(tmp_path) == OLD | THEIRS
    replace(tmp_path)
    assert contents(tmp_path) == NEW | THEIRS


def test_other_files_need_no_overwrite(tmp_path):
    replace(fill(tmp_path, THEIRS), overwrite=False)
    assert contents(tmp_path) == NEW | THEIRS


@pytest.mark.parametrize("earlier", [OLD, {}], ids=["replacing", "first"])
def test_death_at_every_step_of_the_swap_and_of_its_recovery(tmp_path, earlier):
    for swap_step in itertools.count():
        for recovery_step in itertools.count():
            folder = fill(tmp_path / f"{swap_step}-{recovery_step}", earlier | THEIRS)
            died = stopped_at(swap_step, lambda: replace(folder), dead=True)  # noqa: B023
            finished = contents(folder).get("report.json") == "new"
            died_again = stopped_at(recovery_step, lambda: check_staged_folder(folder, NAMES, True), dead=True)  # noqa: B023
            expected = (NEW if finished else earlier) | THEIRS
            if (folder / "report.json").exists():
                assert {name: text for name, text in contents(folder).items() if text} == expected
            check_staged_folder(folder, NAMES, True)
            assert contents(folder) == expected
            if not died_again:
                break
        if not died:
            break
    assert swap_step > len(earlier) + len(NEW)


def test_ctrl_c_at_every_step_leaves_a_whole_result(tmp_path):
    for step in itertools.count():
        folder = fill(tmp_path / str(step), OLD)
        interrupted = stopped_at(step, lambda: replace(folder), dead=False)  # noqa: B023
        assert {name: text for name, text in contents(folder).items() if text} in (OLD, NEW)
        if not interrupted:
            break
    assert step > len(OLD) + len(NEW)


def test_a_second_run_is_refused_until_the_first_is_killed(tmp_path):
    script = f"""
from pathlib import Path
from beliefmap.geo.staging import staged_folder
with staged_folder(Path({str(tmp_path)!r}), {NAMES}, True) as staging:
    (staging / "a.tif").write_text("half")
    input("staging\\n")
"""
    fill(tmp_path, OLD)
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        with pytest.raises(InputError, match="Another run"):
            replace(tmp_path)
        assert [path.read_text() for path in tmp_path.glob(".*/new/a.tif")] == ["half"]
        first.kill()
    replace(tmp_path)
    assert contents(tmp_path) == NEW


@pytest.mark.parametrize(
    "stage", [lambda path: staged_folder(path, NAMES, False), lambda path: staged_file(path, False)]
)
def test_an_error_leaves_nothing(tmp_path, stage):
    with pytest.raises(KeyboardInterrupt), stage(tmp_path / "deep" / "down" / "result"):
        raise KeyboardInterrupt
    assert contents(tmp_path) == {}


def test_an_input_is_never_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(fill(tmp_path, OLD))
    with pytest.raises(InputError, match="one of the inputs"):
        replace(tmp_path, inputs=["a.tif"])
    with pytest.raises(InputError, match="one of the inputs"):
        check_output("a.tif", True, [tmp_path / "a.tif"])
    assert contents(tmp_path) == OLD


def test_a_file_and_a_folder_are_not_mistaken_for_each_other(tmp_path):
    fill(tmp_path, THEIRS)
    with pytest.raises(InputError, match="not a folder"):
        replace(tmp_path / "notes.txt")
    with pytest.raises(InputError, match="is a folder"):
        check_output(tmp_path, True)


def test_a_file_replaces_its_predecessor_and_stale_sidecars(tmp_path, monkeypatch):
    monkeypatch.chdir(fill(tmp_path, {"a.tif": "old", "a.tif.ovr": "old"} | THEIRS))
    with pytest.raises(InputError, match="--overwrite"):
        check_output("a.tif", False)
    with staged_file("a.tif", True) as path:
        path.write_text("new")
        assert Path("a.tif").read_text() == "old"
    assert contents(tmp_path) == {"a.tif": "new"} | THEIRS
