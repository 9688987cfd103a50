"""How far two people agree on the objects that both have labelled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_holo3d.wording import counted


@dataclass(frozen=True)
class Agreement:
    """The labels that this project and another gave to the same objects.

    Attributes
    ----------
    project : str
        The other project's name.
    confusion : DataFrame
        Counts, with a row for each of this project's labels and a column for each of the other's.

    Examples
    --------
    >>> print(Agreement("Ann's", pd.DataFrame([[20, 5], [10, 15]])))
    Of 50 objects labelled both here and in Ann's, 70% agree. Cohen's kappa is 0.40 (0.15 to 0.65).
    """

    project: str
    confusion: pd.DataFrame

    @property
    def kappa(self) -> float:
        """Cohen's: 1 is full agreement, and 0 that of chance. NaN if there is only one class."""
        observed, chance = self._shares
        return (observed - chance) / (1 - chance) if chance < 1 else np.nan

    @property
    def _shares(self) -> tuple[float, float]:
        shares = self.confusion.to_numpy() / self.confusion.to_numpy().sum()
        return float(np.trace(shares)), float(shares.sum(0) @ shares.sum(1))

    def __str__(self) -> str:
        count, (observed, chance) = int(self.confusion.to_numpy().sum()), self._shares
        text = f"Of {counted(count, 'object')} labelled both here and in {self.project}, "
        text += f"{observed:.0%} agree."
        if np.isnan(self.kappa):
            return f"{text} There is no kappa, since all have one label."
        text += f" Cohen's kappa is {self.kappa:.2f}"
        # The usual interval holds only with a few each of agreements and disagreements.
        if min(observed, 1 - observed) * count < 5:
            return f"{text}."
        reach = 1.96 * np.sqrt(observed * (1 - observed) / count) / (1 - chance)
        return f"{text} ({max(self.kappa - reach, -1):.2f} to {min(self.kappa + reach, 1):.2f})."


def agreements(comparisons: pd.DataFrame, classes: list[str]) -> list[Agreement]:
    """One for each project in a table of `project`, `own` and `other`."""
    found = []
    for project, rows in comparisons.groupby("project"):
        used = {*rows.own, *rows.other}
        names = [name for name in dict.fromkeys([*classes, *sorted(used)]) if name in used]
        counts = pd.crosstab(rows.own, rows.other).reindex(index=names, columns=names, fill_value=0)
        found.append(Agreement(project, counts.rename_axis(index=None, columns=None)))
    return found
