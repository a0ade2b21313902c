"""Merge many annotations of the same text into one corpus."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spanvote.version import __version__ as __version__

if TYPE_CHECKING:
    from spanvote.config import read_config as read_config
    from spanvote.corpus import Corpus as Corpus
    from spanvote.corpus import Document as Document
    from spanvote.corpus import Entity as Entity
    from spanvote.corpus import Relation as Relation
    from spanvote.errors import InputError as InputError
    from spanvote.errors import SpanvoteError as SpanvoteError
    from spanvote.errors import UsageError as UsageError
    from spanvote.formats import read as read
    from spanvote.formats import write as write
    from spanvote.methods import Classifier as Classifier
    from spanvote.methods import Consensus as Consensus
    from spanvote.methods import Oracle as Oracle
    from spanvote.methods import Stack as Stack
    from spanvote.methods import Vote as Vote
    from spanvote.model import Model as Model
    from spanvote.model import load_model as load_model
    from spanvote.search import Search as Search
    from spanvote.tagger.combining import combine_tags as combine_tags
    from spanvote.tagger.model import Tagger as Tagger
    from spanvote.tagger.model import load_tagger as load_tagger
    from spanvote.tagger.tagging import tag as tag
    from spanvote.tagger.training import train as train
    from spanvote.verbs.agreeing import agree as agree
    from spanvote.verbs.comparing import compare as compare
    from spanvote.verbs.describing import stats as stats
    from spanvote.verbs.interchange import from_frame as from_frame
    from spanvote.verbs.interchange import from_spacy as from_spacy
    from spanvote.verbs.interchange import to_frame as to_frame
    from spanvote.verbs.interchange import to_spacy as to_spacy
    from spanvote.verbs.merging import Merged as Merged
    from spanvote.verbs.merging import merge as merge
    from spanvote.verbs.merging_files import merge_files as merge_files
    from spanvote.verbs.reviewing import review as review
    from spanvote.verbs.scoring import score as score

# Imported on first use, so that `spanvote --help` does not wait for Polars and SciPy.
_MODULES = {
    "Classifier": "methods",
    "Consensus": "methods",
    "Corpus": "corpus",
    "Document": "corpus",
    "Entity": "corpus",
    "InputError": "errors",
    "Merged": "verbs.merging",
    "Model": "model",
    "Oracle": "methods",
    "Relation": "corpus",
    "Search": "search",
    "SpanvoteError": "errors",
    "Stack": "methods",
    "Tagger": "tagger.model",
    "UsageError": "errors",
    "Vote": "methods",
    "agree": "verbs.agreeing",
    "combine_tags": "tagger.combining",
    "compare": "verbs.comparing",
    "from_frame": "verbs.interchange",
    "from_spacy": "verbs.interchange",
    "load_model": "model",
    "load_tagger": "tagger.model",
    "merge": "verbs.merging",
    "merge_files": "verbs.merging_files",
    "read": "formats",
    "read_config": "config",
    "review": "verbs.reviewing",
    "score": "verbs.scoring",
    "stats": "verbs.describing",
    "tag": "tagger.tagging",
    "to_frame": "verbs.interchange",
    "to_spacy": "verbs.interchange",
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
