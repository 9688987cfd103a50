"""What becomes of an object that two people have judged."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

NOT_AN_OBJECT = "not an object"


class Verdict(NamedTuple):
    """What has been said of an object. The names are those of its columns."""

    label: str | None = None
    unsure: bool = False
    cell_count: int | None = None
    deleted: bool = False
    rival_label: str | None = None

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Self:
        label, unsure, cell_count, deleted, rival = (row[name] for name in cls._fields)
        return cls(label, bool(unsure), cell_count, bool(deleted), rival if unsure else None)

    @property
    def word(self) -> str | None:
        """Its label, or that it is no object."""
        return NOT_AN_OBJECT if self.deleted else self.label

    @property
    def is_sure(self) -> bool:
        return self.deleted or bool(self.label and not self.unsure)


def reconciled(own: Verdict, other: Verdict) -> Verdict:
    """One verdict from two that were reached apart. Either person's doubt stays."""
    if Verdict() in (own, other):
        return other if own == Verdict() else own
    if own.deleted and other.deleted:
        return own
    kept, rival = (other, own) if own.deleted or (other.label and not own.label) else (own, other)
    if rival.word in (None, kept.word):
        if len({own.cell_count, other.cell_count} - {None}) > 1:
            return kept._replace(unsure=True, rival_label=f"{rival.cell_count} cells")
        return kept._replace(
            unsure=own.unsure or other.unsure,
            cell_count=own.cell_count or other.cell_count,
            rival_label=own.rival_label or other.rival_label,
        )
    return kept._replace(unsure=True, deleted=False, rival_label=rival.word)
