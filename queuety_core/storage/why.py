"""Names the holders of a limit."""


def held_by(holders: tuple[int, ...]) -> str:
    if not holders:
        return ""
    more = f" and {len(holders) - 5} more" if len(holders) > 5 else ""
    return f", held by job{'s' * (len(holders) > 1)} {', '.join(map(str, holders[:5]))}{more}"
