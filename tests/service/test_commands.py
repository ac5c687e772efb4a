"""Where the commands are run, and mistakes in their options."""

import pytest

from tests.harness.monitors import Monitor, melstream


def test_serve_writes_nothing_in_the_working_directory(tmp_path):
    (here := tmp_path / "here").mkdir()
    with Monitor(tmp_path, cwd=here):
        assert list(here.iterdir()) == []


@pytest.mark.parametrize("hosts", ["127.0.0.1:port", "PLAINTEXT://127.0.0.1:9092", "127.0.0.1:9092,"])
def test_brokers_that_are_not_hosts_and_ports_are_refused_at_once(tmp_path, hosts):
    done = melstream("serve", "--data", tmp_path, "--kafka", hosts, check=False)
    assert done.stderr.splitlines()[-1].startswith("Error: --kafka must be HOST:PORT")


@pytest.mark.parametrize("command", ["refit", "rebuild", "retry"])
def test_a_mistyped_data_folder_is_not_taken_for_an_empty_monitor(tmp_path, command):
    done = melstream(command, "--data", tmp_path / "typo", check=False)
    assert (done.returncode, "is not a monitor's data folder" in done.stderr) == (1, True)
    assert list(tmp_path.iterdir()) == []
