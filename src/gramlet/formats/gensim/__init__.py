"""gensim's saved models, which are pickles, read without importing or calling what they name.

`instructions` turns a pickle into a graph of numbered nodes, and `graph` and `values` read plain
data out of that. `names` refuses what gensim would not have written, `side_files` finds the large
arrays, and `vectors` and `phrases` know where each version keeps what. Start with `saved`.

Most models' loading imports this module, so it imports none of those until they are needed.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gramlet.engine.arrays import Bytes
from gramlet.paths import FilePath

if TYPE_CHECKING:
    from gramlet.formats.gensim.saved import SavedObject


@dataclass(frozen=True)
class GensimFile:
    kind: str
    saved: "SavedObject"
    stands_alone = False
    """Its side files are found by its name, so a copy or another name for it will not do."""


def recognizes(data: Bytes) -> bool:
    """Return whether this is a pickle of protocol 2 to 5, whoever wrote it."""
    return len(data) > 1 and bool(data[0] == 0x80 and 2 <= data[1] <= 5)


def read(data: Bytes, path: FilePath, mmap: bool | None = None) -> GensimFile:
    from gramlet.formats.gensim.names import KINDS
    from gramlet.formats.gensim.saved import saved_object

    saved = saved_object(data, path, mmap)
    return GensimFile(KINDS[saved.name], saved)
