"""Python holds a file name's undecodable bytes as lone surrogates, which UTF-8 cannot encode."""

from typing import Any, TypeVar

from pydantic import BaseModel

Record = TypeVar("Record", bound=BaseModel)


def encodable_text(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def encodable(record: Record) -> Record:
    """Copy a record, with the lone surrogates in all its text spelt out."""
    return record.model_validate(_spell_out(dict(record)))


def _spell_out(value: Any) -> Any:
    match value:
        case str():
            return encodable_text(value)
        case BaseModel():
            return encodable(value)
        case dict():
            return {_spell_out(key): _spell_out(item) for key, item in value.items()}
        case list():
            return [_spell_out(item) for item in value]
    return value
