"""Arrays that stay in their file, and the three ways to read an archive."""

import copy
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from backends import assert_equal

from cbowkit.files.archive import Archive, checksum, write_archive
from cbowkit.files.stored import StoredArray

VALUES = np.arange(7 * 100_003, dtype=np.int32).reshape(-1, 7)


def write(path, values=VALUES):
    write_archive(path, "corpus", {}, {"a": values, "none": np.zeros(0, np.int32)})
    return path


@pytest.fixture(params=["named", "temporary", "seeking"])
def stored(request, tmp_path, monkeypatch):
    if request.param == "temporary":
        return StoredArray.temporary(np.array_split(VALUES, 11), np.int32, (7,))
    if request.param == "seeking":
        monkeypatch.delattr(os, "preadv")
    return Archive(write(tmp_path / "f")).stored("a")


def test_slices_are_those_of_the_array(stored, rng):
    assert (stored.shape, stored.dtype, stored.nbytes) == (VALUES.shape, np.int32, VALUES.nbytes)
    assert (len(stored), stored.digest) == (len(VALUES), checksum(VALUES))
    spans = [slice(*ends) for ends in rng.integers(-110_000, 110_000, (60, 2)).tolist()]
    with ThreadPoolExecutor(4) as pool:
        for span, found in zip(spans, pool.map(stored.__getitem__, spans), strict=True):
            assert_equal(found, VALUES[span])
    for whole in (
        stored,
        stored.mapped(),
        copy.deepcopy(stored),
        pickle.loads(pickle.dumps(stored)),
    ):
        assert_equal(np.asarray(whole), VALUES)
    with pytest.raises(TypeError, match="slices"):
        stored[::2]


def test_a_file_that_changes_is_an_error_and_one_renamed_over_is_not(tmp_path):
    archive = Archive(path := write(tmp_path / "f"))
    write(path, VALUES + 1)
    for found in (archive["a"], archive.mapped("a"), archive.stored("a")[:]):
        assert_equal(found, VALUES)
    archive = Archive(path)
    stored, private = archive.stored("a"), archive["a"]
    mapped = stored.mapped()
    for data in (write(tmp_path / "other").read_bytes(), b""):
        path.write_bytes(data)
        with pytest.raises(ValueError, match=f"{path} changed"):
            stored[500:501]
        assert_equal(private, VALUES + 1)
        assert_equal(mapped, VALUES + 1)


def test_arrays_are_read_only_and_may_be_empty(tmp_path):
    archive = Archive(write(tmp_path / "f"))
    for read in (archive.__getitem__, archive.mapped, lambda name: archive.stored(name).mapped()):
        assert not read("a").flags.writeable
        assert read("none").shape == (0,)


def test_the_file_is_closed(tmp_path):
    def is_open():
        return str(tmp_path / "f") in [file.path for file in psutil.Process().open_files()]

    stored = Archive(write(tmp_path / "f")).stored("a")
    assert is_open()
    del stored
    assert not is_open()


def test_a_file_that_is_open_at_exit_can_be_read_and_gives_no_warning(python):
    code = """import atexit, sys
sys.stderr = sys.stdout
atexit.register(lambda: print(stored[:]))
from cbowkit.files.stored import StoredArray
stored = StoredArray.temporary([[7]], "i4")"""
    assert python(code, PYTHONWARNINGS="always::ResourceWarning") == "[7]\n"
