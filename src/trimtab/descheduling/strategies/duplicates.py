"""RemoveDuplicates: spreads the pods of one owner over the nodes that can take them."""

from trimtab.descheduling.arguments import Names
from trimtab.descheduling.plugin import Plugin
from trimtab.formats.spec import Spec


class Args(Spec, frozen=True):
    namespaces: Names = Names()
    exclude_owner_kinds: tuple[str, ...] = ()


# LOGIC
class RemoveDuplicates(Plugin):
    name = "RemoveDuplicates"
    Args = Args
    points = frozenset({"balance"})
