"""The API, one module for each kind of resource. Handlers parse, call the monitor and reply."""

from streams.web.routes import (
    alerts,
    cases,
    comparisons,
    excerpts,
    families,
    operations,
    rights,
    session,
    webhooks,
    works,
)

ENDPOINTS = [
    endpoint
    for module in (works, alerts, cases, families, comparisons, excerpts, rights, webhooks, session, operations)
    for endpoint in module.route
]
