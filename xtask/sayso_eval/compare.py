"""Whether calls are the wanted ones, by the rules of the Berkeley Function Calling Leaderboard."""

import re

from .options import Json


def calls_match(wanted: list[Json], got: list[Json]) -> bool:
    """In any order. Each call is `{"tool", "args"}`, and a wanted one lists the accepted values of each argument."""
    if len(wanted) != len(got) or not wanted:
        return len(wanted) == len(got)
    return any(
        call["tool"] == wanted[0]["tool"]
        and fits(wanted[0]["args"], call["args"])
        and calls_match(wanted[1:], got[:place] + got[place + 1 :])
        for place, call in enumerate(got)
    )


def fits(wanted: object, got: object) -> bool:
    match wanted, got:
        case dict() as accepted, dict() as given:
            # "" among the accepted values means that the key may be left out.
            return given.keys() <= accepted.keys() and all(
                any(fits(value, given.get(key, "")) for value in (values if isinstance(values, list) else [values]))
                for key, values in accepted.items()
            )
        case list() as accepted, list() as given:
            return len(accepted) == len(given) and all(map(fits, accepted, given))
        case str() as one, str() as other:
            return plain(one) == plain(other)
    return wanted == got and isinstance(wanted, bool) == isinstance(got, bool)


def plain(text: str) -> str:
    return re.sub(r"[ ,./\-_*^]", "", text).lower().replace("'", '"')
