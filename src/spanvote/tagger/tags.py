"""Tags as numbers, and which may follow which."""

from enum import IntEnum

import numpy as np

from spanvote.arrays import Bools, Ints


class Role(IntEnum):
    """A token's part in its entity. BIESO and BILOU differ only in their letters."""

    BEGIN = 0
    INSIDE = 1
    LAST = 2
    UNIT = 3
    SHARED = 4
    OUTSIDE = 5


class TagSet:
    """Tag 0 is O. Then come each label's roles: four, or five with BILOUV's V for shared tokens."""

    def __init__(self, labels: int, tangled: bool = False) -> None:
        self.labels, self.tangled, self._roles = labels, tangled, 4 + tangled
        self.label = np.append(-1, np.repeat(np.arange(labels), self._roles))
        self.role = np.append(Role.OUTSIDE, np.tile(np.arange(self._roles), labels))
        self.goes_on = np.isin(self.role, (Role.BEGIN, Role.INSIDE))
        self.continues = np.isin(self.role, (Role.INSIDE, Role.LAST))

    def __len__(self) -> int:
        return len(self.role)

    def tag(self, label: Ints, role: Ints) -> Ints:
        return np.where(role == Role.OUTSIDE, 0, 1 + label * self._roles + role)

    def flat_transitions(self) -> Bools:
        """Tags × tags: what may follow what when entities neither overlap nor have gaps."""
        inside = np.outer(self.goes_on, self.continues) & (self.label[:, None] == self.label)
        flat = self.role != Role.SHARED
        return inside | np.outer(~self.goes_on & flat, ~self.continues & flat)

    def merged(self, groups: Ints) -> Ints:
        """What each tag becomes when the labels are replaced by these numbers."""
        return self.tag(groups[self.label], self.role)
