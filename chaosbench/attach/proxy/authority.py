"""A certificate authority that lasts as long as one proxy, and the authorities that the user trusts."""

import os
import ssl
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path

lazy import trustme

from chaosbench.errors import BadInput

# Each names a file of authorities: for OpenSSL and Go, requests, curl, Node, Deno, AWS, httplib2 and gRPC.
CA_VARIABLES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "DENO_CERT",
    "AWS_CA_BUNDLE",
    "HTTPLIB2_CA_CERTS",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
)
_MOST_HOSTS = 256


class Authority:
    """Its key never leaves this process's memory, so nothing can be signed with it after the run."""

    def __init__(self) -> None:
        self._ca = trustme.CA(path_length=0, organization_name="chaosbench", organization_unit_name="one run")
        self.certificate: bytes = self._ca.cert_pem.bytes()
        self.posing_as = lru_cache(_MOST_HOSTS)(self._posing_as)

    def _posing_as(self, host: str) -> ssl.SSLContext:
        """A server's context with a certificate for this name or address. Raises ValueError for any other text."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        self._ca.issue_cert(host).configure_cert(context)
        return context


def ca_files(env: Mapping[str, str], folder: Path | None = None) -> tuple[Path, ...]:
    """The files of authorities that these variables name. Like the clients, it passes over one that is missing."""
    named = (Path(folder or "", env[name]).absolute() for name in CA_VARIABLES if env.get(name))
    return tuple(filter(os.path.isfile, dict.fromkeys(named)))


@cache
def verifying(files: tuple[Path, ...]) -> ssl.SSLContext:
    """A client's context that trusts the system's authorities and those in the files."""
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    for file in files:
        try:
            context.load_verify_locations(file)
        except OSError:
            raise BadInput(
                f"{file} holds no certificate in PEM form. Fix it, or unset the variable that names it."
            ) from None
    return context
