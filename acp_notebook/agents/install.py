"""Downloading and unpacking an agent's binary."""

import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import urlsplit

from ..model.errors import AcpError, UsageError
from ..model.limits import MEGABYTE
from .agent import Agent, Binary
from .download import download
from .registry import platform_key

DOWNLOAD_BYTES = 2048 * MEGABYTE
UNPACKED_BYTES = 8192 * MEGABYTE

_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz")
_OTHER_ARCHIVES = (".gz", ".bz2", ".xz", ".zst", ".7z", ".dmg", ".pkg", ".deb", ".rpm", ".msi")


def install(agent: Agent, progress: Callable[[str], None]) -> Path:
    """Return the agent's executable, downloading it unless this version is in the cache.

    The last message to `progress` sums up what was done, and whether a checksum vouched for it.
    """
    binary = agent.binary
    if binary is None:
        raise UsageError(_why_no_download(agent))
    title, target = f"{agent.name} {binary.version}", agent.binary_dir(binary)
    program = target / binary.program
    if program.is_file():
        progress(f"{title} is already installed.")
        return program
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
            archive, unpacked = Path(scratch, "download"), Path(scratch, "unpacked")
            progress(f"Downloading {title} from {urlsplit(binary.url).hostname}…")
            with archive.open("wb") as file:
                digest = download(
                    binary.url,
                    file,
                    DOWNLOAD_BYTES,
                    lambda size: progress(f"Downloading {title}: {size // MEGABYTE} MB"),
                )
            if binary.sha256 and digest != binary.sha256:
                raise ValueError(f"the download's SHA-256 is {digest}, but the registry lists {binary.sha256}")
            _unpack(archive, unpacked, binary)
            # Another kernel may have finished first; and what is left of a damaged copy must make way.
            if not program.is_file():
                if target.exists():
                    target.rename(Path(scratch, "damaged"))
                unpacked.rename(target)
    except OSError as error:
        raise AcpError(f"Could not install {title}: {error}. ACP_NOTEBOOK_HOME moves the cache.") from None
    except (ValueError, EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
        raise AcpError(f"Did not install {title}: {error}. Run `%acp agents --refresh` and try again.") from None
    check = "Its SHA-256 matches the registry's." if binary.sha256 else "The registry has no checksum to verify it by."
    progress(f"Installed {title}. {check}")
    return program


def _why_no_download(agent: Agent) -> str:
    if agent.command or agent.module:
        return f"{agent.name} needs no download. Run `%acp start {agent.id}`."
    refresh = f"No download of {agent.name} is known for {platform_key()}. `%acp agents --refresh` may find one."
    if agent.npx or agent.uvx:
        return f"{refresh} `%acp start {agent.id}` needs none if you have {'Node' if agent.npx else 'uv'}."
    return refresh


def _unpack(archive: Path, directory: Path, binary: Binary) -> None:
    name, program = urlsplit(binary.url).path.lower(), directory / binary.program
    if name.endswith(".zip"):
        _unzip(archive, directory)
    elif name.endswith(_TAR_SUFFIXES):
        if not hasattr(tarfile, "data_filter"):
            raise UsageError("Unpacking this agent safely needs Python 3.11.4 or newer. Upgrade Python.")
        with tarfile.open(archive) as tar:
            _check_size(member.size for member in tar)
            tar.extractall(directory, filter="data")
    elif name.endswith(_OTHER_ARCHIVES):
        raise UsageError(f"{Path(name).name} is not a zip or tar file. Install it yourself, and put it on PATH.")
    else:
        program.parent.mkdir(parents=True)
        archive.rename(program)
    if not program.is_file():
        raise ValueError(f"the archive has no {binary.program}")
    _make_executable(program)


def _unzip(archive: Path, directory: Path) -> None:
    """`zipfile` keeps every member inside the directory and makes no links, but it drops modes."""
    with zipfile.ZipFile(archive) as zipped:
        _check_size(member.file_size for member in zipped.infolist())
        for member in zipped.infolist():
            if stat.S_ISLNK(member.external_attr >> 16):
                raise UsageError("The archive needs symbolic links. Install it yourself, and put it on PATH.")
            path = Path(zipped.extract(member, directory))
            if (member.external_attr >> 16) & stat.S_IXUSR:
                _make_executable(path)


def _check_size(sizes: Iterable[int]) -> None:
    if sum(sizes) > UNPACKED_BYTES:
        raise ValueError(f"it unpacks to more than {UNPACKED_BYTES // MEGABYTE:,} MB")


def _make_executable(path: Path) -> None:
    path.chmod(path.stat().st_mode | stat.S_IXUSR)
