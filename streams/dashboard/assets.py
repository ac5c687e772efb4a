"""The browser application's files. Their address holds a digest of them all, so a browser never asks for one twice."""

import hashlib
from functools import cache
from pathlib import Path

STATIC_DIR = Path(__file__).parent / "static"


@cache
def static_path() -> str:
    """Relative to the dashboard's own address. An edit to any file changes it, once the monitor is restarted."""
    files = sorted(each for each in STATIC_DIR.rglob("*") if each.is_file())
    return f"static/{hashlib.sha256(b''.join(map(Path.read_bytes, files))).hexdigest()[:12]}"


@cache
def index_page() -> str:
    """It names every module, which the browser would otherwise discover one level of imports at a time."""
    modules = sorted(each.relative_to(STATIC_DIR).as_posix() for each in STATIC_DIR.rglob("*.js"))
    links = (f'<link rel="modulepreload" href="static/{each}" />' for each in modules if not each.endswith(".min.js"))
    page = (STATIC_DIR / "index.html").read_text().replace("</head>", f"{''.join(links)}</head>")
    return page.replace('"static/', f'"{static_path()}/')
