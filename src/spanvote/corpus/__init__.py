"""The corpus model, and the checks that every corpus passes when it is made."""

from spanvote.corpus.corpus import Corpus, Origin, describe_document
from spanvote.corpus.objects import Document, Entity, Relation

__all__ = ["Corpus", "Document", "Entity", "Origin", "Relation", "describe_document"]
