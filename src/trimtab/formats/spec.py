"""The base of everything that a user writes in a policy or a scheduler configuration."""

from collections.abc import Iterable

import msgspec


class Spec(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    """A block of configuration. Fields are snake_case here and camelCase in the file."""

    def problems(self) -> Iterable[tuple[str, str]]:
        """What types alone cannot catch, as (field path below this block as the file spells it, cause)."""
        return ()
