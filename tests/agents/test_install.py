import hashlib
import io
import os
import tarfile
import zipfile

import pytest

from acp_notebook.agents import install as installing
from acp_notebook.agents.catalog import find_agent
from acp_notebook.agents.home import cache_dir
from acp_notebook.agents.install import install
from acp_notebook.agents.launch import Launch, availability, find_launch
from acp_notebook.agents.registry import platform_key
from acp_notebook.model.errors import AcpError, UsageError

PROGRAM = b"#!/bin/sh\n"
NO_PATH = {"PATH": ""}


def tarball(compression="gz", name="bin/goose", link=""):
    buffer, member = io.BytesIO(), tarfile.TarInfo(name)
    if link:
        member.type, member.linkname = tarfile.SYMTYPE, link
    else:
        member.size = len(PROGRAM)
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as tar:
        tar.addfile(member, io.BytesIO(PROGRAM))
    return buffer.getvalue()


def zipped(*extras):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in ("bin/goose", *extras):
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o755 if name in extras else 0o644) << 16
            archive.writestr(member, PROGRAM)
    return buffer.getvalue()


def goose(server, url, version="1.0", **extra):
    target = {"archive": url, "cmd": "./bin/goose", "args": ["acp"], **extra}
    server.publish({"id": "goose", "version": version, "distribution": {"binary": {platform_key(): target}}})
    return find_agent("goose")


@pytest.mark.parametrize(
    ("name", "body"),
    [("a.tar.gz", tarball()), ("a.tar.bz2", tarball("bz2")), ("a.zip?x=1", zipped()), ("a", PROGRAM)],
    ids=["gzip", "bzip2", "zip", "bare"],
)
def test_each_kind_of_download_becomes_a_launch(server, name, body):
    agent, said = goose(server, server.serve(name, body), sha256=hashlib.sha256(body).hexdigest().upper()), []
    assert availability(agent, NO_PATH) == "needs %acp install goose"
    program = install(agent, said.append)
    assert program.read_bytes() == PROGRAM
    assert os.access(program, os.X_OK)
    assert "SHA-256 matches" in said[-1]
    assert find_launch(agent, NO_PATH) == Launch((str(program), "acp"), {}, "binary")


def test_each_version_is_downloaded_once_and_a_missing_checksum_is_said(server):
    url, said = server.serve("a", PROGRAM), []
    first = install(goose(server, url), said.append)
    assert "no checksum" in said[-1]
    assert find_launch(goose(server, url, "2.0"), NO_PATH).argv[0] == str(first)
    assert install(goose(server, url), said.append) == first != install(goose(server, url, "2.0"), said.append)
    assert server.requests.count("/a") == 2
    first.unlink()
    assert install(goose(server, url), said.append).read_bytes() == PROGRAM


@pytest.mark.parametrize(
    ("name", "body", "extra", "message"),
    [
        ("a", PROGRAM, {"sha256": "0" * 64}, "but the registry lists 000"),
        ("a.tar.gz", tarball(name="../../escaped"), {}, "outside the destination"),
        ("a.tar.gz", tarball(link="../../../escaped"), {}, "outside the destination"),
        ("a.tar.gz", tarball(name="other"), {}, "has no bin/goose"),
        ("a.tar.gz", tarball()[:40], {}, "Did not install"),
        ("a.zip", b"<html>", {}, "not a zip"),
        ("a.gz", PROGRAM, {}, "Install it yourself"),
    ],
    ids=["checksum", "parent", "link", "no-program", "torn", "not-an-archive", "bare-gzip"],
)
def test_a_bad_download_leaves_nothing(server, name, body, extra, message):
    with pytest.raises(AcpError, match=message):
        install(goose(server, server.serve(name, body), **extra), print)
    assert sorted(path.name for path in cache_dir().rglob("*")) == ["agents", "goose", "registry.json"]


def test_zip_members_stay_inside_and_keep_their_modes(server):
    program = install(goose(server, server.serve("a.zip", zipped("../../helper"))), print)
    assert list(cache_dir().rglob("helper")) == [program.parents[1] / "helper"]
    assert os.access(program.parents[1] / "helper", os.X_OK)


def test_the_unpacked_size_is_limited(server, monkeypatch):
    monkeypatch.setattr(installing, "UNPACKED_BYTES", 5)
    for name, body in {"a.zip": zipped(), "a.tgz": tarball()}.items():
        with pytest.raises(AcpError, match="unpacks to more than"):
            install(goose(server, server.serve(name, body)), print)


def test_only_https_or_loopback_is_fetched_even_after_a_redirect(server, tmp_path, monkeypatch):
    # With this server as the proxy, a request that got past the check would still end here.
    monkeypatch.setenv("http_proxy", server.serve(""))
    (tmp_path / "a").write_bytes(PROGRAM)
    plain = "http://example.invalid/a"
    for url in (plain, (tmp_path / "a").as_uri(), server.serve("moved", status=302, headers={"Location": plain})):
        with pytest.raises(AcpError, match="not an https address"):
            install(goose(server, url), print)
    assert set(server.requests) == {"/registry.json", "/moved"}
    moved = server.serve("moved", status=302, headers={"Location": server.serve("a", PROGRAM)})
    assert install(goose(server, moved), print).read_bytes() == PROGRAM


@pytest.mark.parametrize(
    ("name", "message"), [("goose", "--refresh"), ("claude", "if you have Node"), ("simulator", "needs no download")]
)
def test_an_agent_with_no_download_says_what_to_do(name, message):
    with pytest.raises(UsageError, match=message):
        install(find_agent(name), print)
