"""Merge many annotations of the same text into one corpus."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spanvote.agreeing import agree as agree
    from spanvote.comparing import compare as compare
    from spanvote.config import read_config as read_config
    from spanvote.corpus import Corpus as Corpus
    from spanvote.corpus import Document as Document
    from spanvote.corpus import Entity as Entity
    from spanvote.corpus import Relation as Relation
    from spanvote.describing import stats as stats
    from spanvote.errors import InputError as InputError
    from spanvote.errors import SpanvoteError as SpanvoteError
    from spanvote.errors import UsageError as UsageError
    from spanvote.formats import read as read
    from spanvote.formats import write as write
    from spanvote.interchange import from_frame as from_frame
    from spanvote.interchange import from_spacy as from_spacy
    from spanvote.interchange import to_frame as to_frame
    from spanvote.interchange import to_spacy as to_spacy
    from spanvote.merging import Merged as Merged
    from spanvote.merging import merge as merge
    from spanvote.merging_files import merge_files as merge_files
    from spanvote.methods import Classifier as Classifier
    from spanvote.methods import Consensus as Consensus
    from spanvote.methods import Oracle as Oracle
    from spanvote.methods import Stack as Stack
    from spanvote.methods import Vote as Vote
    from spanvote.model import Model as Model
    from spanvote.model import load_model as load_model
    from spanvote.reviewing import review as review
    from spanvote.scoring import score as score
    from spanvote.search import Search as Search
    from spanvote.tagger.combining import combine_tags as combine_tags
    from spanvote.tagger.model import Tagger as Tagger
    from spanvote.tagger.model import load_tagger as load_tagger
    from spanvote.tagger.tagging import tag as tag
    from spanvote.tagger.training import train as train

__version__ = "0.1.0"

# Imported on first use, so that `spanvote --help` does not wait for Polars and SciPy.
_MODULES = {
    "Classifier": "methods",
    "Consensus": "methods",
    "Corpus": "corpus",
    "Document": "corpus",
    "Entity": "corpus",
    "InputError": "errors",
    "Merged": "merging",
    "Model": "model",
    "Oracle": "methods",
    "Relation": "corpus",
    "Search": "search",
    "SpanvoteError": "errors",
    "Stack": "methods",
    "Tagger": "tagger.model",
    "UsageError": "errors",
    "Vote": "methods",
    "agree": "agreeing",
    "combine_tags": "tagger.combining",
    "compare": "comparing",
    "from_frame": "interchange",
    "from_spacy": "interchange",
    "load_model": "model",
    "load_tagger": "tagger.model",
    "merge": "merging",
    "merge_files": "merging_files",
    "read": "formats",
    "read_config": "config",
    "review": "reviewing",
    "score": "scoring",
    "stats": "describing",
    "tag": "tagger.tagging",
    "to_frame": "interchange",
    "to_spacy": "interchange",
    "train": "tagger.training",
    "write": "formats",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'spanvote' has no attribute {name!r}")
    return getattr(import_module(f"spanvote.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
