"""A throwaway certificate authority for the API server and its clients."""

import ipaddress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID


class Authority:
    def __init__(self, folder: Path, root: "Authority | None" = None) -> None:
        """With `root`, it is an intermediate. Give each a folder of its own."""
        self._folder = folder
        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "trimtab lab branch" if root else "trimtab lab")])
        self._key: ec.EllipticCurvePrivateKey = root._key if root else key  # at first, those of its own signer
        self._name: x509.Name = root._name if root else name
        signs = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        builder = self._builder(name, key).add_extension(x509.BasicConstraints(True, None), critical=True)
        self.ca_file, _ = self._write("ca", builder.add_extension(signs, critical=True), key)
        self._key, self._name = key, name

    def issue(self, name: str, group: str = "lab") -> tuple[Path, Path]:
        """A certificate and key for a client of that name and group, or for a server on loopback."""
        key = ec.generate_private_key(ec.SECP256R1())
        subject = x509.Name(
            [x509.NameAttribute(NameOID.COMMON_NAME, name), x509.NameAttribute(NameOID.ORGANIZATION_NAME, group)]
        )
        hosts = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("localhost")]
        builder = self._builder(subject, key).add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        return self._write(name, builder, key)

    def _builder(self, subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
        now, week = datetime.now(UTC), timedelta(days=7)
        return (
            x509.CertificateBuilder(
                self._name, subject, key.public_key(), x509.random_serial_number(), now - week, now + week
            )
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
        )

    def _write(self, name: str, builder: x509.CertificateBuilder, key: ec.EllipticCurvePrivateKey) -> tuple[Path, Path]:
        pem, cert_file, key_file = (
            serialization.Encoding.PEM,
            self._folder / f"{name}.crt",
            self._folder / f"{name}.key",
        )
        cert_file.write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(pem))
        key_file.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
        return cert_file, key_file
