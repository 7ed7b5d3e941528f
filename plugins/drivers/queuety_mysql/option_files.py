"""Finds what an option file says of TLS. PyMySQL reads the login, but little of this."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from queuety_core import ConfigError, one_line
from queuety_mysql import tls

_GROUPS = ("client", "client-server", "client-mariadb")
_USUAL_FILE = Path("/etc/my.cnf")
_MOST_DEPTH = 10
_OPTION = re.compile(r"""([\w-]+)\s*(?:=\s*(?:"([^"]*)"|'([^']*)'|([^#]*)))?""")


def tls_options(options: Mapping[str, str]) -> dict[str, str]:
    """Read the file that a URL's options name, as the servers' own clients would."""
    group = options.get("read_default_group", "").lower()
    if named := options.get("read_default_file"):
        file = Path(named).expanduser()
    elif group and _USUAL_FILE.exists():
        file = _USUAL_FILE
    else:
        return {}
    found = {}
    for name, value in _options(file, {*_GROUPS, group} - {""}, 0):
        if negated := re.fullmatch("(?:skip|disable)_(.*)", name):
            name, value = negated[1], "0"
        if not name.startswith(("ssl", "tls")):
            continue
        if name not in tls.OPTIONS:
            problem = f"{file} sets {name}, which Queuety cannot apply."
            raise ConfigError(one_line(f"{problem} Give it an option file without that."))
        found[name] = value
    return {name: value for name, value in found.items() if value}


def _options(file: Path, groups: set[str], depth: int) -> Iterator[tuple[str, str]]:
    try:
        lines = file.read_text("utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        problem = f"The option file {file} cannot be read: {error.strerror}."
        raise ConfigError(one_line(problem)) from None
    group = ""
    for line in map(str.strip, lines):
        if (include := re.fullmatch(r"!include(dir)?\s+(.+)", line)) and depth < _MOST_DEPTH:
            path = Path(include[2])
            for other in sorted(path.glob("*.cnf")) if include[1] else [path]:
                yield from _options(other, groups, depth + 1)
        elif line.startswith("["):
            group = line[1:].partition("]")[0].strip().lower()
        elif group in groups and (option := _OPTION.match(line)):
            name = re.sub("^(loose_)?(enable_)?", "", option[1].lower().replace("-", "_"))
            yield (
                name,
                next((text.strip() for text in option.groups()[1:] if text is not None), "1"),
            )
