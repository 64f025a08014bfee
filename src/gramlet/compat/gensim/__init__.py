"""gensim 4's word, item and document vectors and its phrases, over gramlet's models.

The modules that gensim also has keep its names, and docs/reference/gensim.md lists what differs.
Start with `models/keyedvectors.py`. `saving.py` holds `save` and `load`, and `lacking.py` the error
for the rest of gensim.

Example:
    >>> from gramlet.compat import gensim
    >>> gensim.utils.simple_preprocess("A parcel, 2 days late!")
    ['parcel', 'days', 'late']
"""

from typing import TYPE_CHECKING

from gramlet.compat.gensim.lacking import on_demand

if TYPE_CHECKING:
    from gramlet.compat.gensim import models as models
    from gramlet.compat.gensim import utils as utils

__version__ = "4.4.0"
"""The release of gensim whose interface this is. Libraries choose their calls by it."""

__getattr__ = on_demand(__name__, "interfaces test topic_coherence")
