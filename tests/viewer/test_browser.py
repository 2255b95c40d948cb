"""The viewer as a reviewer uses it, in Chromium."""

import io

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from asc_kedro.report.listing import INDEX, Listed, Listing
from asc_kedro.report.publish import publish
from tests.support import viewing
from tests.viewer.known import HOT, MARKUP, PIXELS

expect.set_options(timeout=30_000)


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport={"width": 1400, "height": 800}), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


def settled(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.wait_for_selector("#stage[aria-busy=false]")
    return page


def picture(page):
    hidden = "#map, #message { visibility: hidden }"
    shot = settled(page).locator("#stage").screenshot(animations="disabled", style=hidden)
    return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB")).astype(int)


def box_of(mask):
    """Bound the largest patch: x, y, width and height."""
    boxes = cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2][1:]
    return boxes[boxes[:, 4].argmax(), :4]


def is_yellow(pixels):
    return (pixels[..., 0] > 200) & (pixels[..., 1] > 200) & (pixels[..., 2] < 60)


def names(page):
    return page.locator(".row b").all_inner_texts()


def test_mistakes_are_found_worst_first_and_keys_step_through_them(page, served):
    page.goto(served[1])
    page.get_by_role("button", name="Mistakes 2").click()
    assert names(page) == [MARKUP, "offset"]
    expect(page.locator("#name")).to_have_text(MARKUP)
    page.keyboard.press("ArrowDown")
    expect(page.locator("#facts")).to_have_text("LabeltumorModel's callnormal ✗")
    page.get_by_role("button", name="Least sure").click()
    assert names(page) == ["offset", "moved"]
    assert page.title() == MARKUP and not page.locator("img[src=x]").count()


@pytest.mark.parametrize("slide", ["plain", "offset", "images"])
def test_at_full_resolution_the_files_pixels_show_with_the_heatmap_lined_up(browser, served, slide):
    page = browser.new_page(viewport={"width": 1400, "height": 800}, bypass_csp=True)
    page.goto(f"{served[1]}#{slide}")
    settled(page).locator("#opacity").fill("1")
    page.get_by_role("button", name="1:1").click()
    hot = box_of(is_yellow(picture(page)))
    page.keyboard.press("h")
    tissue = picture(page)
    x, y, width, height = box_of(tissue[..., 1] < 25)
    assert np.abs(hot - (x, y, width, height)).max() <= 1 and abs(width - 128) <= 1
    expected = PIXELS[HOT[1] + 128 :, HOT[0] :][8:120, 8:120]
    assert np.abs(tissue[y + height :, x:][8:120, 8:120] - expected).mean() < 5
    # The slides have half a micron a pixel.
    assert page.inner_text("#scale-length") == "50 µm"
    assert page.locator("#scale-bar").bounding_box()["width"] == pytest.approx(100)
    page.get_by_role("button", name="Top tile 1", exact=True).click()
    x, y, width, height = box_of((tissue := picture(page))[..., 1] < 25)
    assert np.allclose((y + height / 2, x + width / 2), np.divide(tissue.shape[:2], 2), atol=3)
    page.close()


def test_the_ruler_gives_microns_and_the_next_drag_moves_again(page, served):
    def drag(across, down):
        page.mouse.move(600, 300)
        page.mouse.down()
        page.mouse.move(600 + across, 300 + down, steps=2)
        page.mouse.up()

    page.goto(f"{served[1]}#plain")
    settled(page).get_by_role("button", name="1:1").click()
    settled(page).keyboard.press("m")
    drag(120, 160)
    expect(page.locator("#length")).to_have_text("100 µm")
    drag(30, 0)
    assert settled(page).inner_text("#length") == "100 µm"
    page.keyboard.press("k")
    expect(page.locator("#length")).to_be_hidden()


@pytest.mark.parametrize(("slide", "message"), [("features", ""), ("moved", "no such file")])
def test_without_a_slide_file_the_heatmap_still_shows(browser, served, slide, message):
    page = browser.new_page(viewport={"width": 1400, "height": 800}, bypass_csp=True)
    page.goto(f"{served[1]}#{slide}")
    settled(page).locator("#opacity").fill("1")
    _, _, width, height = box_of(is_yellow(picture(page)))
    assert width == pytest.approx(height, abs=2) and width > 50
    assert message in page.text_content("#message") and "tumor" in page.inner_text("#legend")
    page.close()


def test_a_note_survives_a_restart_and_a_rerun_and_stays_text(page, files, served, tmp_path):
    publish(files, folder := tmp_path / "study")
    note = f"{MARKUP}\nfolded; 1, 2 j h"
    with viewing(folder) as address:
        page.goto(address)
        expect(page.locator("#name")).to_have_text(MARKUP)
        page.keyboard.press("2")
        page.get_by_label("Note").fill(note[:-4])
        page.keyboard.type(note[-4:])
        expect(page.locator("#saved")).to_have_text("Saved")
    page.keyboard.type("!")
    expect(page.locator("#saved")).to_have_text("Not saved")
    (row,) = pd.read_csv(folder / "review.csv").itertuples()
    assert (row.slide_id, row.verdict, row.note) == (f"'{MARKUP}", "disagree", f"'{note}")
    listing = Listing.read(folder / INDEX)
    changed = [slide.model_copy(update={"call": "normal"}) for slide in listing.slides]
    index = listing.model_copy(update={"slides": tuple(changed)}).dumps().encode()
    publish(files | {INDEX: index}, folder)
    page.on("dialog", lambda dialog: dialog.accept())
    with viewing(folder) as address:
        page.goto(address)
        expect(page.get_by_label("Note")).to_have_value(note)
        expect(page.locator("#verdicts [aria-pressed=true]")).to_have_text("Disagree")
        expect(page.locator("#review-problem")).to_contain_text("an earlier call: tumor")
        assert not page.locator("img[src=x]").count()


def test_a_long_list_of_risks_has_only_the_rows_in_sight(page, files, served):
    folder, address = served
    slides = [
        Listed(slide_id=f"s{n}", role="test", scores={"risk": n % 7777}) for n in range(10**4)
    ]
    listing = Listing(title="t", outputs=("risk",), rule="", synthetic=False, slides=tuple(slides))
    publish({INDEX: listing.dumps().encode()}, folder)
    try:
        page.goto(address)
        page.get_by_label("Sort by").select_option("Highest risk")
        page.evaluate("document.getElementById('list').scrollTop = 0")
        expect(page.locator(".row b").first).to_have_text("s7776")
        assert len(names(page)) < 30
        page.get_by_label("Find").fill("S9999")
        expect(page.locator("#name")).to_have_text("s9999")
    finally:
        publish(files, folder)
