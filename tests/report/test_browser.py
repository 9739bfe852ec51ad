import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from chaosbench.api.report import assess, republish
from chaosbench.errors import Exit
from chaosbench.report.conclusion import Chart, Conclusion, Table
from chaosbench.report.page.sample import EpisodeSample
from chaosbench.report.page.writer import write_page
from chaosbench.report.words.printable import printable
from chaosbench.report.words.wording import Wording
from chaosbench.trace.record import Finding

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no chromium on PATH")


@pytest.fixture(scope="module")
def browser(refunds):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@contextmanager
def opened(browser, folder, width=1280, **options):
    """The page, moved away from its folder. It must log nothing and ask for nothing."""
    address = Path(shutil.copy(Path(folder, "report.html"), "alone.html")).resolve().as_uri()
    page = browser.new_page(viewport={"width": width, "height": 900}, **options)
    noise, requests = [], []
    page.on("console", lambda message: noise.append(message.text))
    page.on("pageerror", lambda error: noise.append(error))
    page.on("request", lambda request: requests.append(request.url))
    try:
        page.goto(address)
        yield page
    finally:
        page.close()
    assert (noise, requests) == ([], [address])


@pytest.mark.parametrize(
    ("width", "scheme", "lang", "word"),
    [(1280, "light", "en", "Red"), (360, "dark", "en", "Red"), (360, "light", "zh", "红灯")],
)
def test_the_page_fits_and_follows_the_theme(browser, refunds_copy, width, scheme, lang, word):
    republish(refunds_copy, lang=lang)
    with opened(browser, refunds_copy, width, color_scheme=scheme) as page:
        assert word in page.inner_text("header .badge")
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator(".overview svg:visible").count() == 1
        assert page.locator(".dimension").count() == 5
        assert page.locator(".red-line:has(.evidence)").count() == 3
        ink = page.evaluate("getComputedStyle(document.querySelector('svg .fill-ink')).fill")
        assert (int(ink.removeprefix("rgb(").partition(",")[0]) > 128) == (scheme == "dark")


def test_filters_cells_and_examples_lead_to_a_timeline(browser, refunds):
    with opened(browser, refunds.path) as page:
        shown = page.locator(".episode:visible")
        assert shown.count() == 20
        page.click("#more")
        assert shown.count() > 20

        page.select_option("[name=rule]", "duplicate_write")
        assert shown.count()
        assert all("duplicate_write" in row for row in shown.locator("summary").all_inner_texts())
        shown.first.locator("summary").click()
        gave, saw = shown.first.locator("li.evidence .pair").first.locator("code").all_inner_texts()
        assert "refunded" in gave
        assert "refunded" not in saw

        page.fill("[name=text]", "no such words")
        assert (shown.count(), page.is_visible("#no-match")) == (0, True)
        page.click("[type=reset]")
        assert shown.count() == 20

        row = page.locator(".heat tbody tr").first
        row.locator("button").last.click()
        found = shown.evaluate_all("rows => rows.map(row => `${row.dataset.task} ${row.dataset.level}`)")
        assert set(found) == {f"{row.locator('th').inner_text()} 9"}

        page.locator(".groups a").first.click()
        assert refunds.summary.causes[0].example in page.inner_text(".episode[open]:visible .command")


def test_markup_stays_text(browser, write_run, episode, markup):
    bad = episode(
        markup,
        text=markup,
        task_id=markup,
        error=markup,
        policy_flags=("leak", markup),
        evaluated=("leak",),
        findings=(Finding(markup, markup, (1,)),),
        meta={markup: markup},
    )
    own_rule = {"summary": markup, "fix": markup, "veto": True, "counts_as": "leak"}
    run = write_run([bad], name=markup, notes={markup: 1}, rules={markup: own_rule})
    sample = EpisodeSample()
    tables, charts = [Table(markup, [markup], [[markup]])], [Chart(markup, markup, [])]
    conclusion = Conclusion(Exit.DONE, markup, [markup], tables, charts)
    write_page(assess(run, observers=[sample]).analysis, conclusion, sample, Wording(), {})
    with opened(browser, run) as page:
        assert [page.locator(tag).count() for tag in ("script", "img", "marquee")] == [1, 0, 0]
        for place in ("title", "h1", ".red-line h3", ".red-line .pair", ".heat tbody th", ".episode .said"):
            assert printable(markup) in page.text_content(place), place
        page.click(".heat button")
        assert page.locator(".episode:visible").count() == 1
        page.click(".groups a")
        assert page.locator(".episode[open]:visible").count() == 1


def test_every_cell_leads_to_its_episodes_and_back_returns_to_the_filter(browser, refunds):
    with opened(browser, refunds.path) as page:
        led_to = page.locator(".heat button").evaluate_all("""cells => cells.map(cell => {
            cell.click();
            const first = document.querySelector('.episode:not([hidden])');
            const cellOf = ({dataset}) => `${dataset.task} ${dataset.level}`;
            const shown = [...document.querySelectorAll('.episode')].filter(e => cellOf(e) === cellOf(first)).length;
            return [
                first.contains(document.activeElement),
                cell.textContent.includes('◆') === Boolean(first.querySelector('summary .tag.red')),
                document.querySelector('output').textContent === `${shown} of ${cell.dataset.bad}`,
            ];
        })""")
        assert len(led_to) > 10
        assert {tuple(checks) for checks in led_to} == {(True, True, True)}

        page.click("[type=reset]")
        page.select_option("[name=rule]", "leak")
        before = page.inner_text("output")
        page.locator(".groups a").first.click()
        assert page.input_value("[name=rule]") == ""
        page.evaluate("history.back()")
        page.wait_for_function("() => document.querySelector('[name=rule]').value === 'leak'")
        assert page.inner_text("output") == before

        assert not page.locator(".numbers td small:visible").count()
        page.focus("#intervals")
        page.keyboard.press("Space")
        assert page.locator(".numbers td small:visible").count()


def test_search_finds_a_fault_by_its_chinese_name(browser, refunds_copy):
    republish(refunds_copy, lang="zh")
    with opened(browser, refunds_copy) as page:
        page.fill("[name=text]", "响应丢失")
        assert "lost_reply" in page.locator(".episode:visible").first.text_content()
