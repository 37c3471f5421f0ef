"""Join the page's ES modules into one file, so that an export needs no JavaScript tools.

Each becomes a function that returns what it exports. Only the plain forms of `import` and `export`
that `web/` uses are known here, and any other is refused.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from uttt_zero.base.files import PACKAGE

WEB = (PACKAGE / "web").resolve()
STANDALONE = WEB / "standalone"

_IMPORT = re.compile(r'^import \{([\w\s,]+)\} from "(\.[^"]+)";\n', re.MULTILINE)
_EXPORT = re.compile(
    r"^export (?=(?:const|class|(?:async )?function\*?) (\w+|\[[\w\s,]+\]))", re.MULTILINE
)
_OTHER = re.compile(r"^(?:import\b|export\b(?! \{[\w, ]+\};\n\Z)).*|import\.meta", re.MULTILINE)


def bundle(entry: str, embedded: Mapping[str, object]) -> str:
    """Return the module `entry` of `web/standalone/` and its imports as one script.

    `embedded` has the constants that `embedded.js` in that folder exports.
    """
    literals = {name: json.dumps(value, ensure_ascii=False) for name, value in embedded.items()}
    constants = (f"export const {name} = {literal};\n" for name, literal in literals.items())
    parts: dict[Path, str] = {}

    def linked(path: Path) -> str:
        """Return a module's text with its imports linked, adding each of them to `parts` first."""

        def link(match: re.Match[str]) -> str:
            if (other := (path.parent / match[2]).resolve()) not in parts:
                parts[other] = _scoped(other, linked(other))
            return f"const {{{match[1]}}} = {_variable(other)};\n"

        text = "".join(constants) if path.name == "embedded.js" else path.read_text("utf-8")
        return _IMPORT.sub(link, text)

    main = _without_module_syntax(entry, linked(STANDALONE / entry))
    return "\n".join([*parts.values(), main])


def _scoped(path: Path, text: str) -> str:
    names = ", ".join(name.strip("[]") for name in _EXPORT.findall(text))
    body = f"{_EXPORT.sub('', text)}return {{ {names} }};\n"
    return f"const {_variable(path)} = (() => {{\n{_without_module_syntax(path.name, body)}}})();\n"


def _without_module_syntax(name: str, text: str) -> str:
    """Return `text`, but refuse any import or export left in it, except a last line of exports."""
    if match := _OTHER.search(text):
        raise NotImplementedError(f"{name} has a form that cannot be bundled: {match[0]}")
    return text


def _variable(path: Path) -> str:
    return "$" + re.sub(r"\W", "_", path.relative_to(WEB).with_suffix("").as_posix())
