"""Tokens, named secrets, pools and the audit log, as JSON. No view holds a token or a secret's value."""

from rayflow.model.units import format_epoch
from rayflow.queries.responses import AuditEntry, PoolView, SecretView, TokenView
from rayflow.store import audit, named_secrets, pools, tokens
from rayflow.store.store import Store


def token_view(row: tokens.TokenRow) -> TokenView:
    return {
        "name": row.name,
        "role": row.role,
        "app": row.app,
        "created_by": row.created_by,
        "created_at": format_epoch(row.created_at),
        "revoked_at": format_epoch(row.revoked_at),
    }


def list_tokens(store: Store, *, limit: int, offset: int) -> list[TokenView]:
    """By name, revoked ones included."""
    with store.database.read() as connection:
        return list(map(token_view, tokens.listing(connection, limit=limit, offset=offset)))


def list_secrets(store: Store, *, limit: int | None = None, offset: int = 0) -> list[SecretView]:
    """By name."""
    with store.database.read() as connection:
        rows = named_secrets.listing(connection)[offset:][:limit]
    return [
        SecretView(name=r["name"], kind=r["kind"], user=r["user"], updated_at=format_epoch(r["updated_at"]))
        for r in rows
    ]


def list_pools(store: Store) -> list[PoolView]:
    with store.database.read() as connection:
        return [
            PoolView(
                name=each.limits.name,
                slots=each.limits.slots,
                rate=each.limits.rate,
                is_overridden=each.is_overridden,
                running=each.running,
                waiting=each.waiting,
            )
            for each in pools.states(connection)
        ]


def audit_log(store: Store, *, subject: str | None, limit: int, offset: int) -> list[AuditEntry]:
    """Who changed what, newest first."""
    with store.database.read() as connection:
        rows = audit.listing(connection, subject=subject, limit=limit, offset=offset)
    return [
        {"at": format_epoch(at), "user": user, "verb": verb, "subject": of} for at, user, verb, of in rows
    ]
