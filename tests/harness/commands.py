"""The `melstream` command in the test's own process, for the commands that need no server."""

from click.testing import CliRunner

from streams.cli import main


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
