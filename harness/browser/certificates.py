"""The further roots that an operator gives a container."""

import os
import re
import ssl
from pathlib import Path

from harness.errors import ConfigError


def read_certificates(path: str | os.PathLike[str] | None) -> list[str]:
    """The certificates in a PEM file, and nothing else of it: it may hold a private key too."""
    if path is None:
        return []
    try:
        text = Path(path).expanduser().read_text(errors="replace")
        found = re.findall("-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----", text)
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata="\n".join(found))
    except (ssl.SSLError, ValueError, TypeError):
        raise ConfigError(
            f"ca_cert {path} holds no valid certificate in PEM form. "
            "Convert it with `openssl x509 -inform der -in FILE`."
        ) from None
    except OSError as error:
        raise ConfigError(f"ca_cert {path} cannot be read: {error.strerror}.") from None
    return found
