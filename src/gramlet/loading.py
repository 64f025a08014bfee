"""From a file to the right kind of model."""

from gramlet.errors import InputError
from gramlet.formats.detect import read_model_file
from gramlet.formats.files import Origin
from gramlet.models.classifier.model import Classifier
from gramlet.text.sources.streams import FilePath

_KINDS = {"classifier": Classifier}


def load(path: FilePath) -> Classifier:
    """Return the model in a file of ours or of fastText's, which is known by its content.

    The weights stay in the file, mapped into memory, so this is quick at any size.
    """
    origin = Origin.of(path)
    if (file := read_model_file(path)) is None:
        raise InputError(f"{path} is not a model: expected a .gramlet, .bin or .ftz file")
    if file.kind not in _KINDS:
        raise InputError(f"{path} holds {file.kind}, which this version of gramlet cannot open")
    return _KINDS[file.kind].from_file(file, path, origin)
