"""Which servers' certificates a client accepts: the same as Kubernetes' own programs do."""

import ssl
from pathlib import Path


def client_tls(ca_file: str | Path | None = None, ca_data: str | None = None, *, verify: bool = True) -> ssl.SSLContext:
    """With no authority given, the system's are trusted. Raises OSError."""
    tls = ssl.create_default_context(cafile=ca_file, cadata=ca_data)
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # An intermediate in the file is trusted without its root.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Older and home-made authorities lack extensions that it demands.
    if not verify:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    return tls
