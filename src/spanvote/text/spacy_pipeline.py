"""Loads a spaCy pipeline that a user named."""

from typing import Any

from spanvote.errors import InputError, import_extra


def load_pipeline(name_or_folder: str) -> Any:
    spacy = import_extra("spacy", "spacy")
    try:
        return spacy.load(name_or_folder)
    except (OSError, ValueError, AttributeError, ImportError) as error:
        raise InputError(
            f"cannot load the spaCy pipeline {name_or_folder}. Give an installed one, or its "
            f"folder. spaCy says: {str(error).strip().splitlines()[0]}"
        ) from error
