"""Pair the calls that were due with those that were made."""

from collections.abc import Sequence


def assigned(fits: Sequence[Sequence[int]]) -> dict[int, int]:
    """For each call made, the due one that it stands for, such that as many as can be are met.

    `fits` lists, for each call that is due, the calls made that would do.
    """
    taken: dict[int, int] = {}

    def place(number: int, tried: set[int]) -> bool:
        for at in sorted(fits[number], key=taken.__contains__):
            if at not in tried:
                tried.add(at)
                if at not in taken or place(taken[at], tried):
                    taken[at] = number
                    return True
        return False

    for number in range(len(fits)):
        place(number, set())
    return taken
