"""URLs and command lines, as a scenario or an option gives them."""

import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, WithJsonSchema

from chaosbench.scenario.fields import Text, Texts


def web_url(url: str) -> str:
    """The URL with its host in the usual spelling. Raises ValueError, worded for the user."""
    if "@" in url.split("//", 1)[-1].partition("/")[0]:
        raise ValueError("the URL holds a user name or password. Send those in a header.")
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in parts.netloc
    except ValueError:
        usable = False
    if not usable:
        raise ValueError(f"'{url.partition('?')[0]}' is not a web address. Write it as http://127.0.0.1:8000.")
    return parts._replace(netloc=usual_host(parts), fragment="").geturl()


def default_port(scheme: str) -> int:
    return 443 if scheme == "https" else 80


def usual_host(url: SplitResult) -> str:
    """In lower case, and with a port only if that is not the default."""
    return url.netloc.lower().removesuffix(f":{default_port(url.scheme)}")


def host_names(url: str) -> tuple[str, str]:
    """What a list of hosts may call the URL's: without its port, and with it."""
    parts = urlsplit(url)
    host = parts.netloc.lower()
    return parts.hostname or "", host if re.search(r":\d+$", host) else f"{host}:{default_port(parts.scheme)}"


def _host_only(written: str) -> str:
    if written.startswith("/"):  # a Unix socket
        return written
    return (urlsplit(written).netloc if "://" in written else written).lower()


def base_url(url: str) -> str:
    """A URL that paths are added to."""
    if "?" in url:
        raise ValueError("a base URL can't have a query. Leave out the ? and what follows it.")
    return web_url(url).rstrip("/")


def find_program(name: str, folder: Path, path: str | None = None) -> str:
    """Where a command's program is, looking from `folder`. Raises ValueError."""
    if found := shutil.which(folder / os.path.expanduser(name) if os.sep in name else name, path=path):
        return os.path.abspath(found)
    raise ValueError(f"'{name}' is not a program that can be run. Install it, or give its path and make it executable.")


def _words(command: Any) -> Any:
    return shlex.split(command) if isinstance(command, str) else command


Hosts = Annotated[Texts, AfterValidator(lambda hosts: list(map(_host_only, hosts)))]
WebUrl = Annotated[str, AfterValidator(web_url)]
BaseUrl = Annotated[str, AfterValidator(base_url)]
Command = Annotated[
    list[Text], BeforeValidator(_words), Field(min_length=1), WithJsonSchema({"type": ["array", "string"]})
]
# Any of the values may be a credential, so a run's description keeps only the names.
Settings = Annotated[dict[str, Text], PlainSerializer(sorted)]


def expanded(settings: dict[str, str]) -> dict[str, str]:
    """With each ${NAME} taken from the environment."""
    return {name: os.path.expandvars(value) for name, value in settings.items()}
