"""The HTTP API and the dashboard's server. Storage and the rules of the domain are the `Monitor`'s."""

from streams.web.server import check_access, serve_health, serve_http

__all__ = ["check_access", "serve_health", "serve_http"]
