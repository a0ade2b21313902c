"""Label Studio's JSON: tasks, each with the answers of annotators and the predictions of models."""

from dataclasses import replace
from functools import partial

from spanvote.io.base import json_format
from spanvote.io.formats.label_studio import reading, writing

FORMAT = json_format("label-studio", reading.claims, reading.parse, writing.render)
ANNOTATIONS = replace(
    FORMAT,
    name="label-studio-annotations",
    claims=None,
    render=partial(writing.render, as_annotations=True),
)
