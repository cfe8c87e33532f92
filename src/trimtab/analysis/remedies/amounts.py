"""Amounts as a manifest spells them."""

_MI, _GI = 2**20, 2**30


def spelled(resource: str, amount: int) -> str:
    """Bytes are rounded up to a whole Mi."""
    if resource == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if not _is_bytes(resource) or amount < _MI:
        return str(amount)
    return f"{-(-amount // _MI)}Mi" if amount % _GI else f"{amount // _GI}Gi"


def rounded_down(resource: str, amount: int) -> int:
    """To something that `spelled` says exactly."""
    return amount - amount % _MI if _is_bytes(resource) else amount


def _is_bytes(resource: str) -> bool:
    return resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")
