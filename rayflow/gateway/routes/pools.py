"""Pools: their use, and an operator's limits for them."""

from fastapi import APIRouter
from pydantic import Field

from rayflow.gateway.auth import Admin, Reader
from rayflow.gateway.inputs import RequestBody
from rayflow.model.pool import Pool
from rayflow.queries.responses import PoolView

router = APIRouter(prefix="/api/v1/pools", tags=["Pools"])


class PoolLimits(RequestBody):
    """A limit that is left out stays as it is."""

    slots: int | None = Field(None, description="With 0, nothing more starts.")
    rate: float | None = None


@router.get("")
def list_pools(client: Reader) -> list[PoolView]:
    return client.pools()


@router.put("/{name}/limits")
def set_pool(name: str, body: PoolLimits, client: Admin) -> PoolView:
    """Makes the pool if need be. These limits beat those in any code, and hold at once."""
    return client.set_pool(Pool(name, slots=body.slots, rate=body.rate))


@router.delete("/{name}/limits")
def reset_pool(name: str, client: Admin) -> PoolView:
    """Goes back to the limits that code gives."""
    return client.reset_pool(name)
