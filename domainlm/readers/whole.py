"""One file as one text, as for a prompt."""

from pathlib import Path

from domainlm import files
from domainlm.readers.discovery import File
from domainlm.readers.formats import FORMATTED_SUFFIXES
from domainlm.readers.reading import read_file
from domainlm.readers.results import Unreadable
from domainlm.readers.streams import is_binary


def read_whole(path: Path) -> str:
    """The text of a PDF, a Word file or a page. Any other text, such as a CSV file or code, comes as it stands."""
    if path.suffix.lower() in FORMATTED_SUFFIXES:
        texts = []
        for found in read_file(File(path, path.name)):
            if isinstance(found, Unreadable):
                raise found
            texts.append(found.text)
        return "\n\n".join(texts)
    data = path.read_bytes()
    if is_binary(data):
        raise Unreadable(str(path), "it holds binary data. Give text, or a PDF, Word or HTML file")
    return files.decode(data)
