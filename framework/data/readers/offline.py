"""Sets that need no download. Each extends a file reader, so a model of one can be evaluated on files."""

import calendar
import datetime
import math
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from framework.core.options import Count
from framework.core.registry import register
from framework.data.example import Example
from framework.data.readers.corpus import CorpusReader
from framework.data.readers.folders import ImageFolderReader
from framework.data.readers.pairs import PairsReader
from framework.data.readers.series import SeriesReader
from framework.data.readers.table import TableReader
from framework.io.tables import Table

# `calendar` would give the names in the user's language, and the set must be the same everywhere.
_MONTHS = "January February March April May June July August September October November December".split()
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
_DIGITS = "〇一二三四五六七八九"


@register("data", "dates")
@dataclass(eq=False, kw_only=True)
class Dates(PairsReader):
    """Generated: dates as English and Chinese spell them, to ISO 8601.

    Options:
        examples: How many to generate.
    """

    generated = True

    examples: Count = 8000

    def generate(self) -> Iterator[Example]:
        rng = random.Random(0)
        for number in range(self.examples):
            year, month = rng.randint(1950, 2049), rng.randint(1, 12)
            date = datetime.date(year, month, rng.randint(1, calendar.monthrange(year, month)[1]))
            yield Example((rng.choice(_spellings(date)),), target=date.isoformat(), origin=f"date {number}")


def _spellings(date: datetime.date) -> list[str]:
    year, month, day = date.year, _MONTHS[date.month - 1], date.day
    ordinal = {1: "st", 2: "nd", 3: "rd"}.get(day % 10 * (day // 10 != 1), "th")
    chinese_year = "".join(_DIGITS[int(digit)] for digit in str(year))
    return [
        f"{month} {day}, {year}",
        f"{day} {month} {year}",
        f"{day} {month[:3]} {year}",
        f"{month[:3]} {day}{ordinal}, {year}",
        f"{_WEEKDAYS[date.weekday()]}, {month} {day}, {year}",
        f"{year}年{date.month}月{day}日",
        f"{chinese_year}年{_in_chinese(date.month)}月{_in_chinese(day)}日",
    ]


def _in_chinese(number: int) -> str:
    tens, ones = divmod(number, 10)
    return (_DIGITS[tens] if tens > 1 else "") + ("十" if tens else "") + (_DIGITS[ones] if ones else "")


@register("data", "survey")
@dataclass(eq=False, kw_only=True)
class Survey(TableReader):
    """Generated: customers with `age`, `visits`, `country`, `plan` and a `comment`.

    The targets are `renews` (a class), `spend` (a number) and `profile` (a sentence).

    Options:
        examples: How many to generate.
    """

    generated = True

    examples: Count = 3000

    def generate(self) -> Iterator[Example]:
        rng = random.Random(0)
        customers = [_customer(rng) for _ in range(self.examples)]
        rows = [list(customer.values()) for customer in customers]
        return self.labelled(Table("survey", list(customers[0]), lambda: enumerate(rows, 2)))


def _customer(rng: random.Random) -> dict[str, str]:
    age, visits = round(rng.uniform(18, 80), 1), rng.randint(0, 30)
    country = rng.choice(["China", "Germany", "Kenya", "Peru", "Canada"])
    plan, price = rng.choice([("free", 0), ("basic", 10), ("premium", 30)])
    opinion, mood = rng.choice([("awful", -2), ("slow", -1), ("fine", 0), ("good", 1), ("wonderful", 2)])
    liking = (visits - 15) / 5 + (price - 13) / 10 + 1.5 * math.cos((age - 40) / 12) + mood / 2
    return {
        "age": str(age),
        "visits": "" if rng.random() < 0.03 else str(visits),
        "country": country,
        "plan": plan,
        "comment": f"The {rng.choice(['app', 'service', 'support'])} is {opinion}.",
        "renews": "yes" if liking + rng.gauss(0, 0.3) > 0.3 else "no",
        "spend": f"{price + 2 * visits + rng.gauss(20, 3):.2f}",
        "profile": f"{'A young' if age < 45 else 'An older'} customer from {country} on the {plan} plan.",
    }


@register("data", "python_docs")
class PythonDocs(CorpusReader):
    """The prose of the language reference that comes with Python, a topic to a document."""

    generated = True

    def generate(self) -> Iterator[Example]:
        from pydoc_data.topics import topics

        seen = set()  # Topics quote each other, and a repeat would leak into the held-out tail.
        for document, (topic, text) in enumerate(sorted(topics.items())):
            for paragraph in text.split("\n\n"):
                prose = " ".join(paragraph.split())
                if re.fullmatch(r"[A-Z][^|=*>]{40,}[.:]", prose) and prose not in seen:
                    seen.add(prose)
                    yield Example((prose + "\n",), document=document, origin=f"topic {topic}")


@register("data", "digits")
class Digits(ImageFolderReader):
    """The 1,797 handwritten digits of 8 by 8 pixels in scikit-learn."""

    generated = True

    def generate(self) -> Iterator[Example]:
        from sklearn.datasets import load_digits

        digits = load_digits()
        pixels = (digits.images * (255 / 16)).round().astype(np.uint8)
        for number, (image, label) in enumerate(zip(pixels, digits.target, strict=True)):
            yield Example(image=image, target=str(label), origin=f"digit {number}")


@register("data", "shapes")
@dataclass(eq=False, kw_only=True)
class Shapes(ImageFolderReader):
    """Generated: a disc, a frame, a triangle or a cross of any colour, on 16 by 16 pixels of noise.

    Options:
        examples: How many to generate.
    """

    generated = True

    examples: Count = 4000

    def generate(self) -> Iterator[Example]:
        rng = np.random.default_rng(0)
        for number in range(self.examples):
            radius = rng.uniform(4, 6.5)
            y, x = (np.mgrid[:16, :16] - rng.uniform(radius - 0.5, 15.5 - radius, (2, 1, 1))) / radius
            box = np.maximum(abs(x), abs(y))
            shapes = {
                "disc": x**2 + y**2 < 1,
                "frame": (box < 1) & (box > 0.6),
                "triangle": (y < 1) & (abs(x) < (y + 1) / 2),
                "cross": (box < 1) & (np.minimum(abs(x), abs(y)) < 0.25),
            }
            label = list(shapes)[number % len(shapes)]
            image = rng.integers(0, 50, (16, 16, 3), np.uint8)
            image[shapes[label]] = rng.integers(110, 256, 3)
            yield Example(image=image, target=label, origin=f"shape {number}")


@register("data", "sales")
@dataclass(eq=False, kw_only=True)
class Sales(SeriesReader):
    """Generated: two years of daily sales in three shops, with a trend, a weekly season and promotions."""

    generated = True

    def generate(self) -> Iterator[Example]:
        rng, rows = np.random.default_rng(0), []
        for shop, size in {"north": 200, "centre": 900, "south": 60}.items():
            week = rng.uniform(0.8, 1.3, 7)
            for day in range(730):
                promotion = int(rng.random() < 0.1)
                level = size * (1 + day / 1000 + 0.1 * math.sin(day / 58))
                sales = level * week[day % 7] * (1 + 0.4 * promotion) * rng.normal(1, 0.04)
                date = np.datetime64("2023-01-01") + np.timedelta64(day, "D")
                rows.append([shop, str(date), str(promotion), f"{sales:.0f}"])
        return self.examples_in(Table("sales", ["shop", "date", "promotion", "sales"], lambda: enumerate(rows, 1)))
