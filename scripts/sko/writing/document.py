"""One description of a page, rendered for a terminal, as Markdown or as HTML.

Parts hold plain text only. Each renderer escapes it, and nothing else needs to.
"""

from __future__ import annotations

import base64
import re
from dataclasses import dataclass
from html import escape
from typing import Sequence, Union

from sko.model.wording import plain


@dataclass
class Heading:
    text: str
    level: int = 2


@dataclass
class Paragraph:
    text: str
    tone: str = ""  # "good", "bad", "unsure" or "aside"


@dataclass
class Bullets:
    items: Sequence[str]


@dataclass
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: Sequence[int] = ()  # the columns that hold words; numbers go to the right
    folded: str = ""  # in HTML, hidden under this line until clicked

    def without_empty_columns(self) -> Table:
        kept = [i for i in range(len(self.header)) if any(row[i] for row in self.rows)]
        return Table([self.header[i] for i in kept], [[row[i] for i in kept] for row in self.rows],
                     [new for new, old in enumerate(kept) if old in self.left], self.folded)


@dataclass
class Pictures:
    images: Sequence[tuple[str, bytes]]  # a description, and SVG


Part = Union[Heading, Paragraph, Bullets, Table, Pictures]


def as_text(parts: Sequence[Part]) -> str:
    pieces = []
    for part in parts:
        if isinstance(part, Heading):
            pieces.append("\n" + plain(part.text))
        elif isinstance(part, Paragraph):
            pieces.append(("\n" if part.tone else "") + plain(part.text))
        elif isinstance(part, Bullets):
            pieces += [f"  - {plain(item)}" for item in part.items]
        elif isinstance(part, Table):
            pieces += _aligned(part)
    return "\n".join(pieces).lstrip("\n") + "\n"


def _aligned(table: Table) -> list[str]:
    rows = [[plain(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  " + "  ".join(cell.ljust(width) if i in table.left else cell.rjust(width)
                             for i, (cell, width) in enumerate(zip(row, widths))).rstrip()
            for row in rows]


def as_markdown(parts: Sequence[Part]) -> str:
    pieces = []
    for part in parts:
        if isinstance(part, Heading):
            pieces.append(f"{'#' * part.level} {_markdown(part.text)}")
        elif isinstance(part, Paragraph):
            mark = "**" if part.tone in ("good", "bad", "unsure") else ""
            pieces.append(mark + _markdown(part.text) + mark)
        elif isinstance(part, Bullets):
            pieces.append("\n".join(f"- {_markdown(item)}" for item in part.items))
        elif isinstance(part, Table):
            rule = ["---" if i in part.left else "--:" for i in range(len(part.header))]
            rows = [[_markdown(cell) for cell in row] for row in (part.header, *part.rows)]
            pieces.append("\n".join(f"| {' | '.join(row)} |" for row in (rows[0], rule, *rows[1:])))
    return "\n\n".join(pieces) + "\n"


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]|~#$@]", r"\\\g<0>", escape(plain(text), quote=False))


_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1a1a1a; background: #fff;
       max-width: 82rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #ccc; }
nav a { margin-right: 1.2rem; color: #0072b2; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: .5rem 0; }
th, td { padding: .15rem .7rem; text-align: right; white-space: nowrap; vertical-align: top; }
.left { text-align: left; white-space: normal; overflow-wrap: break-word; }
th { border-bottom: 1px solid #888; }
tbody tr:nth-child(even) { background: #f4f4f4; }
img { width: 40rem; max-width: 100%; }
summary { cursor: pointer; color: #0072b2; }
.good, .bad, .unsure { font-weight: 600; padding: .6rem 1rem; border-left: .4rem solid; }
.good { border-color: #0072b2; background: #e8f3fa; }
.bad { border-color: #d55e00; background: #fdeee3; }
.unsure { border-color: #777; background: #f1f1f1; }
.aside { color: #555; }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def as_html(title: str, parts: Sequence[Part]) -> str:
    links = "".join(f'<a href="#part{i}">{_html(part.text)}</a> ' for i, part in enumerate(parts)
                    if isinstance(part, Heading) and part.level == 2)
    body = "\n".join(_html_part(i, part) for i, part in enumerate(parts))
    return (f'<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
            f'<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f"<title>{_html(title)}</title>\n<style>{_STYLE}</style>\n</head>\n<body>\n"
            f"<h1>{_html(title)}</h1>\n<nav>{links}</nav>\n{body}\n</body>\n</html>\n")


def _html(text: str) -> str:
    return escape(plain(text))


def _html_part(index: int, part: Part) -> str:
    if isinstance(part, Heading):
        return f'<h{part.level} id="part{index}">{_html(part.text)}</h{part.level}>'
    if isinstance(part, Paragraph):
        return f'<p class="{part.tone}">{_html(part.text)}</p>'
    if isinstance(part, Bullets):
        return "<ul>" + "".join(f"<li>{_html(item)}</li>" for item in part.items) + "</ul>"
    if isinstance(part, Table):
        return _html_table(part)
    # As images, pictures can neither run a script nor clash in their element ids.
    return "<div>" + "\n".join(
        f'<img alt="{_html(text)}" '
        f'src="data:image/svg+xml;base64,{base64.b64encode(svg).decode("ascii")}">'
        for text, svg in part.images) + "</div>"


def _html_table(table: Table) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        left = ' class="left"'
        return "<tr>" + "".join(f"<{tag}{left if i in table.left else ''}>{_html(cell)}</{tag}>"
                                for i, cell in enumerate(cells)) + "</tr>\n"

    html = (f'<div class="scroll"><table><thead>{row("th", table.header)}</thead><tbody>'
            f'{"".join(row("td", cells) for cells in table.rows)}</tbody></table></div>')
    if table.folded:
        return f"<details><summary>{_html(table.folded)}</summary>{html}</details>"
    return html
