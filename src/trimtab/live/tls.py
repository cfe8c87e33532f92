"""The certificate that our own servers present."""

import ipaddress
import os
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from trimtab.errors import InputError
from trimtab.live.logs import Log

_log = Log(__name__)


def server_tls(cert_file: Path | None = None, key_file: Path | None = None) -> ssl.SSLContext:
    """Serves the pair given, read again whenever it is renewed, or else a new self-signed certificate."""
    if cert_file and key_file:
        return _renewing(cert_file, key_file)
    if cert_file or key_file:
        raise InputError("--tls-cert-file and --tls-private-key-file must be given together")
    return _self_signed()


def _load(cert_file: Path, key_file: Path) -> ssl.SSLContext:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        tls.load_cert_chain(cert_file, key_file, password="")
    except OSError as error:
        cause = "they are not a matching pair in PEM" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"cannot use certificate {cert_file} with key {key_file}: {cause}") from error
    return tls


def _renewing(cert_file: Path, key_file: Path) -> ssl.SSLContext:
    current = first = _load(cert_file, key_file)
    loaded = os.stat(cert_file).st_mtime_ns

    def on_handshake(connection: ssl.SSLSocket | ssl.SSLObject, *_: object) -> None:
        nonlocal current, loaded
        try:
            if (modified := os.stat(cert_file).st_mtime_ns) != loaded:
                current, loaded = _load(cert_file, key_file), modified
        except (OSError, InputError) as error:
            _log.warning("Keeping the last good certificate", error=error)
        connection.context = current

    first.sni_callback = on_handshake
    return first


def _self_signed() -> ssl.SSLContext:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "trimtab")])
    hosts = x509.SubjectAlternativeName([x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    validity = now - timedelta(hours=1), now + timedelta(days=3650)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *validity)
    certificate = builder.add_extension(hosts, critical=False).sign(key, hashes.SHA256())
    pem = certificate.public_bytes(Encoding.PEM) + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return _load_from_memory(pem)


def _load_from_memory(pem: bytes) -> ssl.SSLContext:
    """OpenSSL wants a file, and a container with a read-only root has nowhere to write one."""
    if hasattr(os, "memfd_create"):
        with open(os.memfd_create("certificate"), "wb", buffering=0) as memory:
            memory.write(pem)
            path = Path(f"/proc/self/fd/{memory.fileno()}")
            return _load(path, path)
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(pem)
        return _load(Path(file.name), Path(file.name))
