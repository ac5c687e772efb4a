"""The stock Firefox, headless, driven through Marionette. Playwright can drive only a build of its own."""

import json
import shutil
import socket
from contextlib import suppress

from tests.harness.processes import PATIENCE_SECONDS, Process, free_port, wait_until

# Nothing leaves the machine: no name is looked up, and updates, telemetry and the other background services are off.
OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
}


class MuteSpeaker(Process):
    """A PulseAudio server that discards sound in real time. Without one, Firefox's audio clock never starts."""

    def __init__(self, folder):
        self.socket = folder / "speaker.socket"
        modules = ["module-null-sink", f"module-native-protocol-unix auth-anonymous=1 socket={self.socket}"]
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--disable-shm", *(f"--load={it}" for it in modules)]
        super().__init__(command, folder / "pulse.log", env={"HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)})

    def is_ready(self):
        return self.socket.is_socket()


class Firefox(Process):
    """One window, which saves what it downloads in `downloads`."""

    def __init__(self, folder, speaker):
        program = shutil.which("firefox-esr") or shutil.which("firefox")
        assert program, "The dashboard is tested in Firefox too: install it and put it on the PATH."
        self._port, self._stream = free_port(), None
        self.downloads, profile = folder / "downloads", folder / "profile"
        self.downloads.mkdir()
        profile.mkdir()
        preferences = OFFLINE | {
            "marionette.port": self._port,
            "browser.download.folderList": 2,
            "browser.download.dir": str(self.downloads),
            "browser.download.alwaysOpenPanel": False,
        }
        lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
        (profile / "user.js").write_text("".join(lines))
        command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
        environment = {"HOME": str(folder), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1", "MOZ_CRASHREPORTER_DISABLE": "1"}
        super().__init__(command, folder / "firefox.log", env=environment | {"PULSE_SERVER": f"unix:{speaker.socket}"})

    def is_ready(self):
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self._port), PATIENCE_SECONDS) as link:
            self._stream = link.makefile("rwb")
            self._receive()
            self._command("NewSession")
            return True
        return False

    def close(self):
        if self._stream:
            self._stream.close()
        super().close()

    def visit(self, url):
        self._command("Navigate", url=url)

    def run(self, script):
        """Runs the body of a function in the page, and gives what it returns."""
        return self._command("ExecuteScript", script=script, args=[])["value"]

    def wait_for(self, expression):
        return wait_until(lambda: self.run(f"return {expression}"), expression)

    def press(self, key):
        strokes = [{"type": step, "value": key} for step in ("keyDown", "keyUp")]
        self._command("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def _command(self, name, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{name}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1).strip(b":"), b""))
        if not length:
            raise ConnectionError("Firefox closed the connection")
        return json.loads(self._stream.read(int(length)))
