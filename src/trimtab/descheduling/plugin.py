from typing import ClassVar

from trimtab.formats.spec import Spec


class Plugin:
    name: ClassVar[str]
    Args: ClassVar[type[Spec]] = Spec
    points: ClassVar[frozenset[str]]

    @classmethod
    def extension_points(cls) -> frozenset[str]:
        return cls.points
