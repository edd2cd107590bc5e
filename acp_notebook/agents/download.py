"""Fetching over HTTPS, or from this machine."""

import hashlib
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from typing import IO
from urllib.parse import urlsplit

from ..model.errors import AcpError
from ..model.limits import MEGABYTE

_TIMEOUT_SECONDS = 30
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def download(url: str, target: IO[bytes], limit: int, progress: Callable[[int], None] = lambda size: None) -> str:
    """Write at most `limit` bytes to `target`, and return their SHA-256."""
    digest, size = hashlib.sha256(), 0
    opener = urllib.request.build_opener(_HttpsOnly)
    try:
        # Some CDNs turn away urllib's own user agent.
        request = urllib.request.Request(url, headers={"User-Agent": "acp-notebook"})
        with opener.open(request, timeout=_TIMEOUT_SECONDS) as response:
            while chunk := response.read(MEGABYTE):
                size += len(chunk)
                if size > limit:
                    raise ValueError(f"it is over the limit of {limit // MEGABYTE:,} MB")
                digest.update(chunk)
                target.write(chunk)
                progress(size)
            if response.length:
                raise HTTPException("the connection ended early")
    except (OSError, HTTPException) as error:
        raise AcpError(f"Could not download {url}: {error}. Check the network or proxy, and try again.") from None
    except ValueError as error:
        raise AcpError(f"Refused to download {url}: {error}.") from None
    return digest.hexdigest()


class _HttpsOnly(urllib.request.BaseHandler):
    """Sees every request before it is sent, those that follow a redirect included."""

    def default_open(self, request: urllib.request.Request) -> None:
        parts = urlsplit(request.full_url)
        if parts.scheme != "https" and not (parts.scheme == "http" and parts.hostname in _LOOPBACK):
            raise ValueError(f"{parts.scheme}://{parts.netloc} is not an https address")
