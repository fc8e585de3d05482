"""What is made for sharing names a file only within its collection."""

import pytest

import lifestore as api
from lifestore.state import Metadata, shareable
from tests.cli.running import lifestore
from tests.formats.samples import GLIDERS, zipped


@pytest.mark.parametrize(
    ("source", "shared"),
    [
        ("/home/alice/g.rle", "g.rle"),
        ("/home/alice/lifewiki.zip/glider.rle", "lifewiki.zip/glider.rle"),
        ("/home/alice/a.tar.gz/b/c.zip/g.rle", "a.tar.gz/b/c.zip/g.rle"),
        (r"C:\Users\alice\A.ZIP/b/g.rle", "A.ZIP/b/g.rle"),
        (r"\\server\alice\g.rle", "g.rle"),
        ("~alice/g.rle", "g.rle"),
        ("../alice/g.rle", "g.rle"),
        ("a.zip/../../alice/g.rle", "g.rle"),
        ("file:///home/alice/g.rle", "g.rle"),
        ("guns/g.rle", "guns/g.rle"),
        ("https://a.org/b/g.rle", "https://a.org/b/g.rle"),
    ],
)
def test_sources(source, shared):
    def described(path):
        return Metadata(comments=("See /a/b.", f"Imported from: {path}"), sources=(path,))

    assert shareable(described(source)) == described(shared)


@pytest.fixture
def home(tmp_path):
    home = tmp_path / "zyzzyva"
    (home / "ships").mkdir(parents=True)
    (home / "top.rle").write_text("3o!")
    (home / "ships" / "deep.rle").write_text(GLIDERS["rle"])
    (home / "ships" / "all.zip").write_bytes(zipped({"in/member.rle": "2o$2o!"}))
    (home / "download").write_bytes(zipped({"nameless.rle": "4o!"}))
    (home / "again.rle").write_text(f"#C Imported from: {home}/old.zip/first.rle\n5o!")
    assert lifestore("import", home).exit_code == 0
    return home


SHARED = {
    "top": ("top.rle",),
    "deep": ("ships/deep.rle",),
    "member": ("ships/all.zip/in/member.rle",),
    "nameless": ("download/nameless.rle",),
    "again": ("old.zip/first.rle", "again.rle"),
}


@pytest.mark.parametrize("extension", ["rle", "mc", "cells", "lif", "png", "gif"])
def test_exports(extension, home):
    path = home / f"out.{extension}"
    with api.open() as store:
        for name, sources in SHARED.items():
            assert any(str(home) in source for source in store[name].metadata.sources)
            store[name].export(path, **({"frames": 2} if extension == "gif" else {}))
            assert b"zyzzyva" not in path.read_bytes()
            if extension not in ("png", "gif"):
                assert store[path].metadata.sources == (*sources, str(path))


def test_a_backup_of_some_patterns(home, tmp_path):
    path = tmp_path / "part.db"
    assert lifestore("backup", path, *(f"--only={name}" for name in SHARED)).exit_code == 0
    assert b"zyzzyva" not in path.read_bytes()
    with api.open(path) as store:
        assert {name: store[name].metadata.sources for name in SHARED} == SHARED
