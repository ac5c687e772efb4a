"""The agents: each decodes what is waiting, calls the library, writes to Redis, and only then acknowledges."""
