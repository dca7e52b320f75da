"""A chart keeps a copy of its data, and a diagram of its words. Word, PowerPoint and Excel store them alike."""

from typing import Any

from preread.documents.cleaning import one_line
from preread.documents.flowing.grids import markdown_table
from preread.documents.flowing.looks import OBJECT_MARK
from preread.documents.office.number_formats import as_formatted


def chart_blocks(chart: Any) -> list[str]:
    """Give its titles, and a table for each of its plots with a row for each series."""
    blocks = [one_line(" ".join(title.itertext("{*}t", "{*}v", with_tail=False))) for title in chart.iter("{*}title")]
    tables = []
    for plot in chart.iterfind(".//{*}plotArea/*"):
        heads: dict[int, str] = {}
        rows: list[list[str]] = []
        for series in plot.iterfind("{*}ser"):
            if (categories := _points(series, "cat") or _points(series, "xVal")) != heads and rows:
                tables.append(markdown_table(rows))
                rows = []
            heads, values = categories, _points(series, "val") or _points(series, "yVal")
            places = sorted(heads or values)
            rows = rows or [["", *(heads.get(at, str(at + 1)) for at in places)]]
            rows += [[series.findtext("{*}tx//{*}v") or "", *(values.get(at, "") for at in places)]] if values else []
        tables += [markdown_table(rows)] if len(rows) > 1 else []
    return [*filter(None, blocks), *(tables or [OBJECT_MARK])]


def diagram_blocks(data: Any) -> list[str]:
    lines = (one_line("".join(each.itertext("{*}t", with_tail=False))) for each in data.iterfind(".//{*}pt//{*}p"))
    return ["\n".join(f"- {line}" for line in lines if line)]


def _points(series: Any, name: str) -> dict[int, str]:
    """Give the values by their places. Categories in several levels give their innermost."""
    if (holder := series.find(f"{{*}}{name}")) is None:
        return {}
    level = holder.find(".//{*}lvl")
    texts = {int(pt.get("idx")): pt.findtext("{*}v") or "" for pt in (holder if level is None else level).iter("{*}pt")}
    if (code := holder.findtext(".//{*}formatCode")) is None:
        return texts
    numbers = {at: float(text) for at, text in texts.items() if text.lstrip("-")[:1].isdigit()}
    return texts | dict(zip(numbers, as_formatted([(value, code) for value in numbers.values()]), strict=True))
