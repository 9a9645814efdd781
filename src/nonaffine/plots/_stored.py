"""A figure on the built site: every frame is drawn in advance, and stored in the page."""

import base64
import html
import io
import itertools
import json
from typing import Any

from PIL import Image

from ._frames import Frames, are_names, shown_as, title_of


def stored(frames: Frames, alt: str, caption: str) -> str:
    """Return the markup that the book's ``explore.js`` brings to life."""
    every = itertools.product(*(range(len(values)) for values in frames.grid.values()))
    others = [None if p == frames.first else _address(frames[p]) for p in every]
    controls = "".join(
        _stored_control(name, values, k)
        for (name, values), k in zip(frames.grid.items(), frames.first, strict=True)
    )
    width, height = frames.opening.size
    return (
        f'<figure class="na-explore">{controls}<img alt="{html.escape(alt)}" width="{width}" '
        f'height="{height}" src="{_address(frames.opening)}">'
        f'<script type="application/json">{json.dumps(others)}</script>'
        f"<figcaption>{html.escape(caption)} {_download(frames)}</figcaption></figure>"
    )


def _download(frames: Frames) -> str:
    """Return a link that holds the opening frame as a PDF; the book moves it into a file."""
    out = io.BytesIO()
    frames.opening_figure.set_layout_engine("none")  # it has been laid out once
    frames.opening_figure.savefig(out, format="pdf", dpi=300, metadata={"CreationDate": None})
    address = f"data:application/pdf;base64,{base64.b64encode(out.getvalue()).decode()}"
    words = "PDF of the opening view" if frames.grid else "PDF"
    return f'<a class="na-pdf" download href="{address}">{words}</a>'


def _address(image: Image.Image) -> str:
    out = io.BytesIO()
    image.save(out, format="webp", lossless=True, quality=20, method=1)
    return f"data:image/webp;base64,{base64.b64encode(out.getvalue()).decode()}"


def _stored_control(name: str, values: list[Any], first: int) -> str:
    title, texts = html.escape(title_of(name)), [shown_as(value) for value in values]
    if are_names(values):
        buttons = "".join(
            f'<button type="button" aria-pressed="{str(k == first).lower()}" disabled>'
            f"{html.escape(text)}</button>"
            for k, text in enumerate(texts)
        )
        return (
            f'<div class="na-control na-choice" role="group" aria-label="{title}">'
            f"<span>{title}</span>{buttons}</div>"
        )
    return (
        f'<label class="na-control"><span>{title}</span> <input type="range" '
        f'name="{html.escape(name)}" min="0" max="{len(values) - 1}" value="{first}" '
        f'autocomplete="off" disabled data-values="{html.escape(json.dumps(texts))}"> '
        f'<span class="value">{html.escape(texts[first])}</span></label>'
    )
