"""The corpus model, and the checks that every corpus passes when it is made."""

from spanvote.corpus.corpus import Corpus, Origin
from spanvote.corpus.objects import Document, Entity, Relation
from spanvote.corpus.schema import describe_document

__all__ = ["Corpus", "Document", "Entity", "Origin", "Relation", "describe_document"]
