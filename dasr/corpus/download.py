"""Fetching a corpus's archive."""

import http.client
import shutil
import tarfile
import urllib.request
from pathlib import Path

from dasr.core.errors import UserError

TIMEOUT = 60  # seconds of silence from the server


def fetch_archive(url: str, folder: Path) -> Path:
    """Unpacks a tar archive as it arrives. `folder` appears only when it is whole, and is then never fetched again."""
    if not folder.exists():
        partial = folder.with_name(f".{folder.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        try:
            with urllib.request.urlopen(url, timeout=TIMEOUT) as reply, tarfile.open(fileobj=reply, mode="r|*") as tar:
                tar.extractall(partial, filter="data")
        except (OSError, ValueError, EOFError, tarfile.TarError, http.client.HTTPException) as error:
            raise UserError(
                f"{url} could not be downloaded: {error}.\n"
                "Try again, or unpack the corpus yourself and give its folder with --corpus-dir."
            ) from error
        partial.rename(folder)
    return folder
