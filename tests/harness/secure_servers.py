"""Kafka and Redis that demand a password and TLS, with certificates from a throwaway authority."""

from urllib.parse import quote

import trustme
from cryptography.hazmat.primitives import serialization

from tests.harness.servers import Kafka, Redis

KAFKA_USER = "monitor"
KAFKA_PASSWORD = "kafka-password-8d1f"
REDIS_PASSWORD = "redis/password@5c2e"


class Certificates:
    """An authority's file, and one file with a key and certificate for 127.0.0.1 that serves either end."""

    def __init__(self, folder):
        authority = trustme.CA()
        self.ca_file = folder / "authority.pem"
        authority.cert_pem.write_to_path(self.ca_file)
        issued = authority.issue_cert("127.0.0.1")
        # Java reads a key in PKCS #8 alone.
        key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        self.identity_file = folder / "identity.pem"
        self.identity_file.write_bytes(key + issued.cert_chain_pems[0].bytes())


def secure_kafka(folder, certificates):
    """A broker that wants a client certificate and then SASL, by PLAIN or SCRAM-SHA-512."""
    security = "org.apache.kafka.common.security"
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates.identity_file,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificates.ca_file,
        "listener.name.client.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.client.plain.sasl.jaas.config": (
            f'{security}.plain.PlainLoginModule required user_{KAFKA_USER}="{KAFKA_PASSWORD}";'
        ),
        "listener.name.client.scram-sha-512.sasl.jaas.config": f"{security}.scram.ScramLoginModule required;",
    }
    scram_user = ["--add-scram", f"SCRAM-SHA-512=[name={KAFKA_USER},password={KAFKA_PASSWORD}]"]
    return Kafka(folder, properties, protocol="SASL_SSL", format_options=scram_user)


def secure_redis(folder, certificates):
    """A Redis whose one port speaks TLS and wants a password."""
    server = Redis(folder, "--requirepass", REDIS_PASSWORD)
    server.command += ["--port", "0", "--tls-port", str(server.port), "--tls-auth-clients", "no"]
    server.command += ["--tls-cert-file", str(certificates.identity_file)]
    server.command += ["--tls-key-file", str(certificates.identity_file)]
    address = f"127.0.0.1:{server.port}?ssl_ca_certs={quote(str(certificates.ca_file))}"
    server.url = f"rediss://:{quote(REDIS_PASSWORD, safe='')}@{address}"
    return server
