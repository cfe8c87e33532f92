"""How much input is read before it is refused. Each limit is far above what 5,000 nodes and 150,000 pods need."""

MIB = 1 << 20

FILE_BYTES = 32 << 30  # one dump, after decompression
OBJECT_BYTES = 32 * MIB  # one object in a dump; the API server stores none over 3 MiB
OBJECT_VALUES = 2_000_000  # in one object, going by its commas
OBJECT_MAPPINGS = 500_000  # in one object, going by its braces; each takes far more memory than its `{}`
SMALL_BYTES = MIB  # too few to hold more of either
OBJECTS = 5_000_000  # all dumps of one command together
CONFIGURATION_BYTES = 8 * MIB  # a file that is searched for a policy or a scheduler configuration
CONFIGURATION_VALUES = 1_000_000  # in such a file, with aliases and embedded documents expanded
PLAN_BYTES = 512 * MIB  # a saved plan
FINDINGS = 500  # in one configuration
DEPTH = 100  # mappings and lists inside each other
INNER_LIST_VALUES = 5_000_000  # in a List that is not streamed, going by its commas
LIST_DEPTH = 8  # Lists that are items of Lists

# Gzip and YAML aliases may always expand a file by this much; beyond it, the ratios apply.
FREE_EXPANSION_BYTES = 64 * MIB
GZIP_RATIO = 500
ALIAS_RATIO = 200


def size(count: int) -> str:
    return f"{count >> 30} GiB" if count >= 1 << 30 else f"{count // MIB} MiB"
