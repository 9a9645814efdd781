"""The draggable gradient of Remark 34 agrees with the package, by mouse, touch and keys."""

import re
from functools import partial

import numpy as np
import pytest
from refresh import BOOK

from nonaffine import geometry, losses, rules

X = np.array([0.2, 0.2])
PAGE = """<meta charset="utf-8"><style>{style}</style><script>{script}</script>
<style>.na-drag svg {{ max-height: none }}</style><div class="bd-content tag_drag">
<figure class="na-explore"><figcaption></figcaption></figure></div>"""
# Inside the disc, on both sides of the sign change, and beyond the rim.
TARGETS = [(0.1, 0.1), (-0.01, 0.08), (-0.025, 0.08), (0.1, -0.03), (0.01, 0.005), (-0.1, 0.2)]
PIXEL = 1e-3  # in units of gradient, a little more than one


@pytest.fixture
def page(browser):
    tab = browser.new_page(has_touch=True, viewport={"width": 700, "height": 900})
    style, script = ((BOOK / f"_static/drag.{x}").read_text("utf-8") for x in ("css", "js"))
    tab.set_content(PAGE.format(style=style, script=script))
    yield tab
    tab.close()


def tip(page, name):
    move = page.locator(f"g.{name}").get_attribute("transform")
    return np.array(re.match(r"translate\((\S+) (\S+)\)", move).groups(), float) * [1e-3, -1e-3]


def on_screen(page, point):
    script = "(svg, [x, y]) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()).toJSON()"
    found = page.locator("svg").evaluate(script, [1000 * point[0], -1000 * point[1]])
    return {"x": found["x"], "y": found["y"]}


def agreed_gap(page):
    """Rebuild the sample that has the drawn gradient, and compare the page with the package."""
    g1 = tip(page, "gradient")
    v = g1 / np.sqrt(g1 @ X)
    assert v @ v <= 1 + 1e-12
    samples = losses.LeastSquares([v, X, X], [0, 0, 1])
    F = geometry.operator(partial(rules.trimmed_mean, f=1), samples)
    gap = geometry.monotonicity_gap(F, X, [0, 0])
    np.testing.assert_allclose(tip(page, "median"), F(X), atol=1e-12)
    words = page.get_by_role("status").inner_text().replace("−", "-")
    stronger = geometry.cocoercivity_gap(F, X, [0, 0], L=1)
    shown = [float(number) for number in re.findall(r"= (\S+)", words)]
    assert shown == pytest.approx([gap, stronger], abs=5.1e-6)
    assert ("Both fail" in words, "apart" in words) == (gap < -1e-12, stronger < -1e-12)
    # The caption says that inequality (3) holds exactly when R is in the disc.
    assert (np.linalg.norm(F(X) - X / 2) > np.linalg.norm(X / 2)) == (stronger < 0)
    table = [float(text.replace("−", "-")) for text in page.locator("td").all_inner_texts()]
    columns = np.vstack([samples.gradients(X), F(X)])
    assert table == pytest.approx(columns.T.ravel(), abs=5.1e-4)
    chosen = page.locator("td.chosen").all_inner_texts()
    assert len(chosen) == 4 and chosen[::2] == chosen[1::2]
    return gap


def test_it_opens_on_the_chapters_example(page):
    assert agreed_gap(page) == pytest.approx(-2 / 625)


@pytest.mark.parametrize("device", ["mouse", "touch"])
def test_dragging(page, device):
    screen = page.context.new_cdp_session(page)
    gaps = []
    for target in TARGETS:
        start, end = on_screen(page, tip(page, "gradient")), on_screen(page, target)
        if device == "mouse":
            page.mouse.move(**start)
            page.mouse.down()
            page.mouse.move(**end)
            page.mouse.up()
        else:
            for kind, points in ("Start", [start]), ("Move", [end]), ("End", []):
                event = {"type": f"touch{kind}", "touchPoints": points}
                screen.send("Input.dispatchTouchEvent", event)
        if target != TARGETS[-1]:
            np.testing.assert_allclose(tip(page, "gradient"), target, atol=PIXEL)
        gaps.append(agreed_gap(page))
    assert np.sign(gaps).tolist() == [1, 1, -1, -1, 1, -1]


def test_a_pair_can_be_monotone_and_not_co_coercive(page):
    page.mouse.click(**on_screen(page, (-0.015, 0.08)))
    assert agreed_gap(page) > 0
    assert "Only (3) fails" in page.get_by_role("status").inner_text()


def test_keys_cross_the_sign_change(page):
    page.keyboard.press("Tab")
    gaps = []
    for key in ["ArrowUp", *6 * ["ArrowRight"], "ArrowDown", "ArrowLeft"]:
        page.keyboard.press(key)
        gaps.append(agreed_gap(page))
    assert gaps[0] < 0 < gaps[-1]
    np.testing.assert_allclose(tip(page, "gradient"), [-0.012, 0.064])
