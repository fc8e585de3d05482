import gzip
import io
import os
import sys
import zipfile

import pytest

from lifestore import stopping
from lifestore.errors import FormatError, InputError, LimitError, Stopped
from lifestore.formats import archives, limits
from lifestore.formats.limits import MAX_NESTING
from lifestore.formats.reading import read_file
from tests.formats.samples import COMPRESSIONS, GLIDERS, contents, old_tarred, tarred, zipped
from tests.support import soup

SMALL = GLIDERS["rle"].encode()
LARGE = "".join(f"{x} {y}\n" for x, y in sorted(soup(0, 150, 150))).encode()
FILES = {"a/small.rle": SMALL, "large.lif": LARGE}
PACKERS = {
    "zip": zipped,
    "stored zip": lambda files: zipped(files, zipfile.ZIP_STORED),
    "bzip2 zip": lambda files: zipped(files, zipfile.ZIP_BZIP2),
    "lzma zip": lambda files: zipped(files, zipfile.ZIP_LZMA),
    **({"zstd zip": lambda files: zipped(files, zipfile.ZIP_ZSTANDARD)} if "zst" in COMPRESSIONS else {}),
    "tar": tarred,
    "old tar": old_tarred,
    "windows zip": lambda files: zipped({"a\\": b"", **{n.replace("/", "\\"): c for n, c in files.items()}}),
    "unsplit zip": lambda files: b"PK00" + zipped(files),
    **{f"tar.{name}": lambda files, pack=pack: pack(tarred(files)) for name, pack in COMPRESSIONS.items()},
}


class Pipe(io.BytesIO):
    def seekable(self):
        return False

    def seek(self, *_):
        raise AssertionError("a pipe cannot seek")


def unpacked(data, stream=io.BytesIO):
    return contents(archives.unpack_stream(stream(data), "in"))


@pytest.mark.parametrize("stream", [io.BytesIO, Pipe])
@pytest.mark.parametrize("packer", PACKERS)
def test_archives(packer, stream):
    assert unpacked(PACKERS[packer](FILES), stream) == {"in/a/small.rle": SMALL, "in/large.lif": LARGE}


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_compression(compression):
    assert unpacked(COMPRESSIONS[compression](LARGE)) == {"in": LARGE}


def test_archives_inside_archives():
    inner = zipped({"c.rle.gz": gzip.compress(SMALL)})
    assert unpacked(zipped({"a.tgz": gzip.compress(tarred({"b.zip": inner}))})) == {
        "in/a.tgz/b.zip/c.rle.gz": SMALL
    }


def test_nesting_has_a_limit():
    data = SMALL
    for _ in range(MAX_NESTING):
        data = zipped({"a": data})
    assert list(unpacked(data).values()) == [SMALL]
    assert [type(found) for found in unpacked(zipped({"a": data})).values()] == [LimitError]


@pytest.mark.parametrize("packer", PACKERS)
def test_a_cut_archive_fails_and_gives_no_cut_file(packer):
    data = PACKERS[packer](FILES)
    for length in (len(data) // 3, 1024, 1100):
        found = list(unpacked(data[:length]).values())
        assert isinstance(found[-1], FormatError)
        assert all(isinstance(content, FormatError) or content == SMALL for content in found)


def test_a_damaged_member_does_not_stop_the_rest():
    data = zipped({"bad": b"abcdef", "good": SMALL}, zipfile.ZIP_STORED).replace(b"abcdef", b"abcdeF")
    found = unpacked(data)
    assert "CRC" in str(found["in/bad"])
    assert found["in/good"] == SMALL


def test_a_tar_archive_whose_first_name_looks_like_a_signature():
    assert unpacked(tarred({"BZh.rle": SMALL})) == {"in/BZh.rle": SMALL}


@pytest.mark.parametrize("packer", PACKERS)
def test_damage_anywhere_is_reported_and_never_raised(packer):
    data = PACKERS[packer]({"small.rle": SMALL})
    outcomes = set()
    for place in range(min(len(data), 600)):
        damaged = data[:place] + bytes([data[place] ^ 0x55]) + data[place + 1 :]
        outcomes |= {isinstance(content, InputError) for content in unpacked(damaged).values()}
    assert True in outcomes


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="this Python has Zstandard")
def test_zstandard_is_named_where_python_lacks_it():
    assert "Python 3.14" in str(unpacked(b"\x28\xb5\x2f\xfd" + bytes(20))["in"])


def test_no_file_comes_from_a_tar_archive_whose_checksum_fails():
    data = bytearray(gzip.compress(tarred(FILES) + bytes(100_000)))
    data[-5] ^= 1
    ((name, content),) = unpacked(bytes(data)).items()
    assert (name, "CRC" in str(content)) == ("in", True)


@pytest.fixture
def low_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1 << 20)
    monkeypatch.setattr(limits, "MAX_MACROCELL_BYTES", 2 << 20)


@pytest.mark.usefixtures("low_limits")
@pytest.mark.parametrize("packer", PACKERS)
def test_an_oversized_member_is_refused(packer):
    found = unpacked(PACKERS[packer]({"bomb": b"b" * (3 << 19)}))
    assert {type(content) for content in found.values()} == {LimitError}


@pytest.mark.usefixtures("low_limits")
def test_macrocell_has_a_higher_limit():
    text = b"[M2]\n" + b"*$\n" * 500_000
    assert unpacked(gzip.compress(text)) == {"in": text}


@pytest.mark.usefixtures("low_limits")
def test_many_members_share_one_budget():
    inner = zipped({str(number): b"b" * 500_000 for number in range(10)})
    found = unpacked(zipped({str(number): inner for number in range(10)}))
    assert "expands to more than" in str(found["in"])
    assert len(found) < 10


@pytest.mark.usefixtures("low_limits")
def test_tiny_files_spend_the_budget_too():
    found = unpacked(COMPRESSIONS["xz"](tarred({"a": b"o!"})[:1024] * 1000 + bytes(1024)))
    assert "expands to more than" in str(found["in"])


def test_unpacking_obeys_a_time_limit():
    with stopping.deadline(0), pytest.raises(Stopped):
        unpacked(gzip.compress(LARGE))


def test_folders(tmp_path):
    for name in ("b.rle", "a/c.rle", ".git/config", "life.db"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(SMALL)
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    found = archives.unpack(str(tmp_path), {str((tmp_path / "life.db").resolve())})
    assert [
        (os.path.relpath(name, tmp_path), content == SMALL or str(content)) for name, content, _ in found
    ] == [
        ("a/c.rle", True),
        ("b.rle", True),
        ("life.db", "it is part of the store"),
        ("loop", "not a regular file"),
        ("pipe", "not a regular file"),
    ]


def test_an_archive_is_one_pattern_only_if_it_has_one_file(tmp_path):
    path = tmp_path / "a.zip"
    path.write_bytes(zipped({"small.rle": SMALL}))
    assert read_file(path)[0].root.population == 5
    path.write_bytes(zipped(FILES))
    with pytest.raises(InputError, match="is an archive"):
        read_file(path)
