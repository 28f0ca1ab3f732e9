"""A task's files from where they are published, kept in the cache."""

import shutil
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit
from zipfile import BadZipFile, ZipFile

import httpx2
from huggingface_hub import hf_hub_url, is_offline_mode
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from domainlm import cache, files
from domainlm.errors import InputError, first_line
from domainlm.progress import log, size

HUB = "hf://datasets/"
MAX_BYTES = 2_000_000_000
TIMEOUT = httpx2.Timeout(60, connect=5)


class OutOfReach(InputError):
    """The message is a clause that names the address and the cause."""


class Absent(OutOfReach):
    """The source answered, and has no such file."""


class Downloads:
    def __init__(self) -> None:
        self._silent: dict[str, str] = {}  # So that a suite waits for each dead host only once.

    def fetch(self, address: str) -> Path:
        """The file at a URL or at `hf://datasets/OWNER/NAME/PATH`. The path may go on into a zip archive."""
        archive, _, member = address.partition(".zip/")
        name = PurePosixPath(urlsplit(address).path).name or "download"

        def build(folder: Path) -> None:
            if member:
                _unpack(self.fetch(f"{archive}.zip"), member, address, folder / name)
            else:
                self._download(address, folder / name)

        return cache.entry("downloads", files.fingerprint(address), build) / name

    def _download(self, address: str, path: Path) -> None:
        if is_offline_mode():
            raise OutOfReach(f"{address} is out of reach (HF_HUB_OFFLINE is set)")
        url, headers, host = address, {}, urlsplit(address).netloc
        if address.startswith(HUB):
            *repository, inside = address.removeprefix(HUB).split("/", 2)
            url, headers, host = hf_hub_url("/".join(repository), inside, repo_type="dataset"), build_hf_headers(), HUB
        if host in self._silent:
            raise OutOfReach(f"{address} is out of reach ({self._silent[host]})")
        try:
            with httpx2.stream("GET", url, headers=headers, timeout=TIMEOUT, follow_redirects=True) as response:
                if not response.is_success:
                    kind = Absent if response.status_code == httpx2.codes.NOT_FOUND else OutOfReach
                    raise kind(f"{address} is out of reach (HTTP {response.status_code})")
                log.info(f"Downloading {address}")
                with path.open("wb") as file:
                    for block in response.iter_bytes():
                        file.write(block)
                        _check_size(file.tell(), address)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            self._silent[host] = first_line(error)
            raise OutOfReach(f"{address} is out of reach ({first_line(error)})") from None


def _unpack(archive: Path, member: str, address: str, path: Path) -> None:
    try:
        with ZipFile(archive) as opened:
            _check_size(opened.getinfo(member).file_size, address)
            with opened.open(member) as packed, path.open("wb") as file:
                shutil.copyfileobj(packed, file)
    except KeyError:
        raise Absent(f"{address} is not in its archive") from None
    except BadZipFile:
        shutil.rmtree(archive.parent)  # Perhaps a network's login page, which must not stay in the cache.
        raise OutOfReach(f"{address} is not in a zip archive") from None


def _check_size(count: int, address: str) -> None:
    if count > MAX_BYTES:
        raise OutOfReach(f"{address} is larger than {size(MAX_BYTES)}, the limit")
