import base64
import gc
import json
import re
import weakref
from functools import partial
from itertools import count
from types import SimpleNamespace

import matplotlib.style
import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from ipywidgets.widgets import widget
from matplotlib.patches import Circle
from refresh import look_alike, pixels, to_store

from nonaffine import plots
from nonaffine.plots import _explore, _live
from nonaffine.plots._digest import digest

SLOPE = 1


def draw(gamma=1, name=""):
    fig, ax = plots.figure(height=1.5, plane=3)
    ax.plot([0, 1], [0, SLOPE * gamma])
    ax.set_title(name)
    return fig


@pytest.fixture
def shown(monkeypatch):
    """Collect what is displayed, and what then replaces it."""
    bundles = []

    def collect(bundle, **options):
        bundles.append(bundle)

    monkeypatch.setattr(_explore, "display", collect)
    monkeypatch.setattr(_live, "display", collect)
    handle = SimpleNamespace(display=collect, update=collect)
    monkeypatch.setattr(_live, "DisplayHandle", lambda: handle)
    runs = count()  # each figure comes from a new run of its cell
    monkeypatch.setattr(
        _explore, "get_ipython", lambda: SimpleNamespace(execution_count=next(runs))
    )
    return bundles


def test_the_book_gets_every_frame_and_nbval_gets_the_numbers(shown, monkeypatch):
    monkeypatch.setenv("NONAFFINE_STATIC", "1")
    plots.explore(
        draw, gamma=[1, 2, 3], name=["a", "<b>"], start={"gamma": 3}, alt="<", caption="c"
    )
    page = shown[0]["text/html"]
    frames = json.loads(re.search(r'json">(.*)</script>', page)[1])
    assert len(set(frames)) == 6
    assert frames.index(None) == 5
    assert "<span>γ</span>" in page
    assert 'alt="&lt;"' in page
    assert (page.count("<input"), page.count("<button")) == (1, 2)
    assert 'aria-pressed="true" disabled>&lt;b&gt;<' in page
    # The line's ends lie 0 and 1/6 of the panel right of its centre, and 0 and 1/2 above it.
    assert shown[0]["text/plain"] == (
        "[Figure: <]\npanel 1: limits -3 3 -3 3, curves x 0.0833 (0.54), curves y 0.25 (0.54)"
    )


def test_a_live_figure_follows_its_controls_and_ignores_later_cells(shown, monkeypatch):
    plots.explore(draw, gamma=[1, 2], name=["a", "b"], start={"gamma": 1}, alt="", caption="<")
    box, opening, caption = shown
    model = box["application/vnd.jupyter.widget-view+json"]["model_id"]
    slider, buttons = widget._instances[model].children
    assert slider.continuous_update
    assert type(buttons).__name__ == "ToggleButtons"
    assert "&lt;" in caption["text/html"]

    slider.value = 1
    expected = shown[-1]
    slider.value = 0
    monkeypatch.setitem(globals(), "SLOPE", -1)
    slider.value = 1
    assert shown[-1] == expected
    assert not look_alike(shown[-1]["image/png"], opening["image/png"])


def test_a_control_that_raises_shows_why_and_recovers(shown):
    plots.explore(lambda k: draw(1 / k), k=[0, 1], alt="", caption="")
    model = shown[0]["application/vnd.jupyter.widget-view+json"]["model_id"]
    (slider,) = widget._instances[model].children
    slider.value = 0
    assert set(shown[-1]) == {"text/plain"} and "ZeroDivisionError" in shown[-1]["text/plain"]
    slider.value = 1
    assert "image/png" in shown[-1]


def test_running_a_cell_again_frees_its_data(shown):
    watched = []
    for _ in range(2):
        data = np.ones(3)
        watched.append(weakref.ref(data))
        drawing = partial(lambda data, k: draw(k * data[0]), data)
        plots.explore(drawing, k=[1, 2], alt="", caption="")
    gc.collect()
    assert [ref() is None for ref in watched] == [True, False]


def test_the_book_offers_a_pdf(shown, monkeypatch):
    monkeypatch.setenv("NONAFFINE_STATIC", "1")
    plots.explore(draw, alt="", caption="")
    pdf = base64.b64decode(re.search(r'pdf;base64,(.*?)"', shown[0]["text/html"])[1])
    assert pdf.startswith(b"%PDF") and b"/Subtype /Image" not in pdf


def test_a_script_gets_the_caption_with_its_exponents_raised(capsys):
    caption = "10^4495, 10^-29 or 2.5e-07 and 1e+12, but not 2^1.5 or 3e4."
    plots.explore(draw, gamma=[1, 2], alt="A line.", caption=caption)
    printed = capsys.readouterr().out
    assert "10⁴⁴⁹⁵, 10⁻²⁹ or 2.5 × 10⁻⁷ and 1 × 10¹², but not 2^1.5 or 3e4." in printed
    assert len(printed) < 200


def test_the_readers_style_changes_nothing(shown):
    plots.explore(partial(draw, name="title"), alt="", caption="")
    with matplotlib.style.context("dark_background"):
        plots.explore(partial(draw, name="title"), alt="", caption="")
    assert shown[0]["image/png"] == shown[2]["image/png"]


def test_a_figure_that_ends_a_cell_is_shown():
    data, _ = DisplayFormatter().format(draw())
    assert pixels(data["image/png"]).size == (960, 225)
    assert data["text/plain"].startswith("[Figure]\npanel 1")


def test_frames_drawn_through_pyplot_are_closed(shown, monkeypatch):
    import matplotlib.pyplot as plt

    monkeypatch.setenv("NONAFFINE_STATIC", "1")
    plots.explore(lambda k: plt.figure(figsize=(1, 1)), k=[1, 2], alt="", caption="")
    assert plt.get_fignums() == []


def summary(x=(1, 2, 3), y=(1, 2, 4), z=(3, 1, 1), band=1, way=1, bars=(1, 2), cells=(1, 2)):
    fig, ax = plots.figure(height=1.5, plane=5)
    ax.plot(x, y)
    ax.plot(x, z)
    ax.fill_between([0, 1], 0, band)
    ax.bar([0, 1], bars)
    ax.imshow([cells])
    plots.arrow(ax, (way, 1), "red")
    ax.set(xlim=(-5, 5), ylim=(-5, 5))
    return digest(fig)


@pytest.mark.parametrize(
    "change",
    [
        {"y": (-1, -2, -4)},
        {"y": (4, 2, 1)},
        {"y": (3, 1, 1), "z": (1, 2, 4)},
        {"x": (1, 2, 4)},
        {"band": 2},
        {"way": -1},
        {"bars": (2, 1)},
        {"cells": (2, 1)},
    ],
)
def test_the_digest_notices(change):
    assert summary(**change) != summary()


@pytest.mark.parametrize(
    "mark",
    [
        lambda ax, z, sign: ax.contourf(sign * z < 0, [0.5, 1.5]),
        lambda ax, z, sign: ax.contourf(z, [-9, 0, 9], colors=["red", "white"][::sign]),
        lambda ax, z, sign: ax.contour(z, [sign / 2]),
        lambda ax, z, sign: ax.imshow(z, cmap="Reds" if sign > 0 else "Reds_r"),
        lambda ax, z, sign: ax.add_patch(Circle((sign, 0), 1)),
    ],
)
def test_the_digest_notices_an_inverted_shading(mark):
    z, digests = np.random.default_rng(0).normal(size=(5, 5)), set()
    for sign in 1, -1:
        fig, ax = plots.figure(plane=4)
        mark(ax, z, sign)
        digests.add(digest(fig))
    assert len(digests) == 2


def test_the_digest_ignores_rounding():
    assert summary(y=(1 + 1e-13, 2, 4 - 1e-13)) == summary()
    digests = set()
    for noise in 1e-16, 3e-17, 0:
        fig, ax = plots.figure()
        ax.semilogy([1, 1e-3, noise])
        ax.set(xlim=(0, 2), ylim=(1e-6, 1))
        digests.add(digest(fig))
    assert len(digests) == 1


def test_a_stored_image_is_replaced_only_when_the_figure_changed():
    def png(name, gamma=1):
        return draw(gamma, name)._repr_mimebundle_()[0]["image/png"]

    stored = to_store(png("gap 3"), [])
    assert to_store(png("gap 3", gamma=1.002), [stored]) is stored
    assert to_store(png("gap 8"), [stored]) != stored


@pytest.mark.parametrize(
    ("sliders", "message"),
    [({"gamma": [1]}, "at least two"), ({"gamma": [1, 2], "start": {"gamma": 3}}, "offers")],
)
def test_bad_sliders(sliders, message):
    with pytest.raises(ValueError, match=message):
        plots.explore(draw, alt="", caption="", **sliders)


def test_a_field_points_downhill():
    _, ax = plots.figure(plane=1)
    plots.field(ax, lambda theta: theta * [1, 0], "red", arrows=4)
    (arrows,) = ax.collections
    np.testing.assert_array_equal(np.sign(arrows.U), -np.sign(arrows.X))
    assert not arrows.V.any()


def test_a_field_gives_a_plain_function_one_point_at_a_time():
    _, ax = plots.figure(plane=1)
    plots.field(ax, lambda theta: np.array([[0, 1], [0, 0]]) @ theta, "red", arrows=2)
    (arrows,) = ax.collections
    np.testing.assert_array_equal(np.sign(arrows.U), -np.sign(arrows.Y))
