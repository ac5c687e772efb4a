"""The SASL and TLS options of every command that speaks to Kafka."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import click

from streams.cli._files import EXISTING_FILE
from streams.runtime.connections import SASL_MECHANISMS, KafkaSecurity

_OPTIONS: dict[str, dict[str, Any]] = {
    "username": {"help": "Sign in to Kafka with SASL as this user."},
    "password": {"help": "That user's password. Other users can read a flag: prefer the variable."},
    "mechanism": {"type": click.Choice(SASL_MECHANISMS), "default": "PLAIN", "help": "The SASL mechanism."},
    "tls": {"is_flag": True, "help": "Reach Kafka over TLS, trusting the system's authorities."},
    "ca-file": {"type": EXISTING_FILE, "help": "Reach Kafka over TLS, trusting this authority (PEM)."},
    "cert-file": {"type": EXISTING_FILE, "help": "A client certificate for Kafka (PEM)."},
    "key-file": {"type": EXISTING_FILE, "help": "That certificate's key, if it is in a file of its own."},
}


def kafka_security_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the `--kafka-...` options to a command, which receives them as one `kafka_security` argument."""

    @functools.wraps(command)
    def with_security(**options: Any) -> Any:
        given = {field.name: options.pop(f"kafka_{field.name}") for field in dataclasses.fields(KafkaSecurity)}
        try:
            security = KafkaSecurity(**given)
        except ValueError as error:
            raise click.UsageError(str(error)) from error
        return command(kafka_security=security, **options)

    decorated: Callable[..., Any] = with_security
    for name, details in reversed(_OPTIONS.items()):
        variable = f"MELSTREAM_KAFKA_{name.upper().replace('-', '_')}"
        decorated = click.option(f"--kafka-{name}", envvar=variable, show_envvar=True, **details)(decorated)
    return decorated
