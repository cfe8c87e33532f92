"""Reads `--prices`: a CSV as a spreadsheet saves it, or a scrape of OpenCost."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from math import isfinite
from typing import NamedTuple

from trimtab.descheduling.price_list import HOURS_A_MONTH, PriceList
from trimtab.errors import InputError
from trimtab.formats import streams

_MOST_BYTES = 256 * 2**20
_MOST = 1e9
_METRIC = "node_total_hourly_cost"
_SCRAPE = re.compile(rf"^(?:# (?:HELP|TYPE) \w+ |{_METRIC}\s*\{{)", re.MULTILINE)
_EXAMPLE = "It needs a header such as `instance type,price`, and a row such as `m5.large,0.096`"

# Headers, in lower case and with only their letters.
_NODE = re.compile(r"node(name)?")
_TYPES = (re.compile(r"apiname|.*(instance|machine|node|vm)(type|size)"), re.compile(r"instance|type|size|sku|name"))
_PRICE = re.compile(r"price|cost|hour|month|rate|ondemand|spot|usd|eur")
_OTHER_PERIOD = re.compile(r"year|annual|week|daily|perday|minute|second")
_AMOUNT = re.compile(
    r"(?:US\$|[$€£¥]|[A-Z]{3})?\s*([0-9.,]+(?:[eE][-+]?[0-9]+)?)\s*(?:[$€£¥]|[A-Z]{3})?(?:/h|/hr| hourly)?"
)
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_NO_PRICE = ("", "-", "n/a", "#n/a", "unavailable")


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, at: int) -> str:
        return self.cells[at] if at < len(self.cells) else ""


class _Header(NamedTuple):
    name: int
    of_nodes: bool
    price: int
    spot: int | None


def load_prices(path: str) -> PriceList:
    name = streams.display_name(path)
    try:
        text = streams.read_bytes(path, _MOST_BYTES).decode(errors="replace")
        return _from_scrape(text, name) if _SCRAPE.search(text) else _from_table(text, name)
    except (InputError, csv.Error) as error:
        raise InputError(f"--prices: {name}: {error}") from None


def _from_scrape(text: str, source: str) -> PriceList:
    """A node that came after the scrape costs the average of its instance type."""
    from prometheus_client.parser import text_string_to_metric_families

    by_node, of_type = dict[str, float](), dict[str, list[float]]()
    for number, line in enumerate(text.splitlines(), 1):
        if re.match(rf"\s*{_METRIC}\b", line):
            try:
                (sample,) = next(iter(text_string_to_metric_families(line))).samples
            except (ValueError, IndexError):
                raise InputError(f"line {number} is cut short, or is no sample of {_METRIC}") from None
            if not (node := sample.labels.get("node") or sample.labels.get("instance")):
                raise InputError(f"line {number}: {_METRIC} has no label `node`")
            by_node[node.lower()] = _checked(sample.value, str(sample.value), node, number)
            if kind := sample.labels.get("instance_type"):
                of_type.setdefault(kind.lower(), []).append(sample.value)
    if not by_node:
        raise InputError(f"this scrape has no {_METRIC}. Is it of OpenCost's /metrics?")
    return PriceList(source, by_node, {kind: sum(each) / len(each) for kind, each in of_type.items()})


def _from_table(text: str, source: str) -> PriceList:
    tables = [list(_rows(text, delimiter)) for delimiter in "\t;,|"]
    for rows in tables:
        for at, row in enumerate(rows):
            if header := _header(row):
                return _read(rows[at + 1 :], header, row, source)
    for rows in tables:
        if rows and all(len(row.cells) == 2 for row in rows) and _AMOUNT.fullmatch(rows[0].cells[1]):
            return _read(rows, _Header(0, False, 1, None), _Row(0, []), source)
    raise InputError(f"found no column of instance types beside one of prices. {_EXAMPLE}")


def _rows(text: str, delimiter: str) -> Iterator[_Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        cells = [" ".join(cell.split()) for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not cells[0].startswith("#"):
            yield _Row(reader.line_num, cells)


def _header(row: _Row) -> _Header | None:
    words = [re.sub("[^a-z]", "", cell.lower()) for cell in row.cells]
    named = (at for pattern in (_NODE, *_TYPES) for at, word in enumerate(words) if pattern.fullmatch(word))
    name = next(named, None)
    priced = [at for at, word in enumerate(words) if at != name and _PRICE.search(word)]
    if name is None or not priced:
        return None
    hourly = [at for at in priced if "hour" in words[at]]
    spot = next((at for at in priced if "spot" in words[at]), None)
    plain = [at for at in priced if "spot" not in words[at] and not _OTHER_PERIOD.search(words[at])]
    plain = [at for at in plain if "ondemand" in words[at]] or plain
    plain = [at for at in plain if at in hourly] or plain
    if len(plain) != 1:
        listed = ", ".join(repr(row.cells[at]) for at in priced)
        raise InputError(f"line {row.line}: cannot tell which of {listed} is the price an hour. Keep only that one")
    return _Header(name, bool(_NODE.fullmatch(words[name])), plain[0], spot)


def _read(rows: Sequence[_Row], header: _Header, titles: _Row, source: str) -> PriceList:
    rows = [row for row in rows if row.cells != titles.cells and row.cell(header.name)]
    if wide := next((row for row in rows if titles.cells and len(row.cells) > len(titles.cells)), None):
        raise InputError(f"line {wide.line} has more cells than the header. Put a price with a decimal comma in quotes")

    def column(at: int) -> dict[str, float]:
        hours = HOURS_A_MONTH if "month" in titles.cell(at).lower() else 1
        return {name: price / hours for name, price in _column(rows, header.name, at).items()}

    if not (prices := column(header.price)):
        raise InputError(f"it lists no price. {_EXAMPLE}")
    if header.of_nodes:
        return PriceList(source, by_node=prices)
    return PriceList(source, by_type=prices, spot_by_type={} if header.spot is None else column(header.spot))


def _column(rows: Sequence[_Row], names: int, at: int) -> dict[str, float]:
    cells = [(row.line, row.cell(names), row.cell(at)) for row in rows if row.cell(at).lower() not in _NO_PRICE]
    digits = [found[1] if (found := _AMOUNT.fullmatch(text)) else "nan" for _, _, text in cells]
    # 1,234 alone could be either. The other prices show which mark is the decimal one.
    marks = {max(".,", key=each.rfind) for each in digits if re.search("[.,]", each) and not _THOUSANDS.fullmatch(each)}
    prices: dict[str, float] = {}
    for (line, name, text), number in zip(cells, digits, strict=True):
        if _THOUSANDS.fullmatch(number) and len(marks) != 1 and "," in number:
            raise InputError(f"line {line}: the price of {name}, {text!r}, has two readings. Write it with a point")
        comma = marks == {","} or (len(marks) == 2 and number.rfind(",") > number.rfind("."))
        try:
            price = float(number.replace(".", "").replace(",", ".") if comma else number.replace(",", ""))
        except ValueError:
            price = float("nan")
        if prices.setdefault(name.lower(), _checked(price, text, name, line)) != price:
            raise InputError(f"line {line}: {name} is listed again with another price. Keep one row for it")
    return prices


def _checked(price: float, text: str, name: str, line: int) -> float:
    if not (isfinite(price) and 0 <= price <= _MOST):
        raise InputError(f"line {line}: the price of {name}, {text!r}, is not a finite number from 0 to {_MOST:,.0f}")
    return price
