"""Runs on a simulated grid, by the models that need no training."""

import json
import re
from datetime import date, time
from functools import cache
from html import unescape

from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY, at_local
from egf_batch.pipelines.forecast import forecast
from egf_batch.settings import Settings
from egf_batch.sources.simulated import simulate
from tests.support import grids
from tests.support.grids import ZONE
from tests.support.operation import BASELINES

SUMMER, AUTUMN, SPRING = date(2024, 6, 15), date(2024, 10, 27), date(2024, 3, 31)
MARKUP = '</script><img src=x onerror="alert(1)"><!--&amp;'


@cache
def grid():
    return simulate(ZONE, date(2024, 2, 1), date(2024, 11, 5))


def filled(address, table=None):
    return grids.filled(address, grid() if table is None else table).store


def issue(store, day, clock=time(18, 30), **request):
    """Publish a run on the day before `day`, as the daily job does."""
    settings = Settings(store, ZONE, now=lambda: at_local(day - DAY, clock, ZONE))
    return forecast(settings, day, Request(issue_time=clock, **{"models": BASELINES} | request), offline=True).run


def saved(page, folder):
    path = folder / "page.html"
    path.write_bytes(page.encode())
    return path


def prose(page):
    """What a page says without running its scripts."""
    markup = re.sub(r"<(script|style)\b.*?</\1>", "", page, flags=re.DOTALL)
    words = unescape(re.sub(r"<[^>]+>", " ", re.sub(r"</?(b|code)>", "", markup)))
    return " ".join(words.replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-").split())


def sections(page):
    return re.findall(r'<section id="([^"]+)"', page)


def charts(page, section):
    """The data of each chart in a section, by title."""
    part = page.partition(f'<section id="{section}"')[2].partition("</section>")[0]
    found = re.findall(r'<figcaption><b>(.*?)</b>.*?<script type="application/json">(.*?)</script>', part)
    return {title: json.loads(data) for title, data in found}


def layer(chart, label):
    return next(each for each in chart["layers"] if each["label"] == label)
