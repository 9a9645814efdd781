// Remark 34 by hand: drag the first gradient, and CWTM's output and its two gaps follow.
// This takes the place of the slider in the cell tagged "drag"; tests hold it to the package.
document.addEventListener("DOMContentLoaded", () => {
  const slider = document.querySelector(".tag_drag .na-explore");
  if (!slider) return;

  const dot = (a, b) => a[0] * b[0] + a[1] * b[1];
  const times = (k, a) => a.map((entry) => k * entry);
  const plus = (a, b) => [a[0] + b[0], a[1] + b[1]];
  const middle = (...values) => values.sort((a, b) => a - b)[1];

  // The samples (v, 0), (x, 0) and (x, 1), at θ = x. As v fills the unit disc, g₁ = ⟨v, x⟩v
  // fills the disc whose diameter runs from 0 to x.
  const x = [0.2, 0.2];
  const v = [-0.4, 0.8];
  const g2 = times(dot(x, x), x);
  const g3 = times(dot(x, x) - 1, x);
  const centre = times(0.5, x);
  const radius = Math.hypot(...centre);
  const KEY_STEP = 0.004; // a quarter of g₂'s coordinates, so that keys can find the sign change
  const KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

  const SCALE = 1000; // drawing units to one unit of gradient; the drawing's y axis points down
  const place = (p) => [SCALE * p[0], -SCALE * p[1]];
  const arrow = (name) => `<g class="${name}"><line/><path d="M0 0l-9 -3.5v7z"/></g>`;
  const [cx, cy] = place(centre);
  const [boxX, boxY] = place(g2);

  const figure = document.createElement("figure");
  figure.className = "na-drag";
  figure.innerHTML = `
    <p role="status"><strong></strong><strong></strong><span></span></p>
    <svg viewBox="-115 -258 385 330" role="group" aria-label="The gradients and their trimmed mean">
      <path class="against" d="M-115 -115L72 72H-115z"/>
      <circle class="disc" cx="${cx}" cy="${cy}" r="${SCALE * radius}"/>
      <path class="box" d="M-115 ${boxY}H${boxX}V72"/>
      <text class="against-name" x="-108" y="62">against θ</text>
      <line class="drop"/>
      ${arrow("theta")}${arrow("gradient")}${arrow("median")}
      <circle class="corner" cx="${boxX}" cy="${boxY}" r="3"/>
      <text x="${boxX + 8}" y="${boxY + 14}">g₂</text>
      <text class="theta" x="204" y="-204">θ</text>
      <text class="median" text-anchor="middle">R</text>
      <g class="handle" tabindex="0" role="application"
         aria-label="The gradient g₁. Move it with the arrow keys.">
        <circle class="grip" r="28"/><circle class="knob" r="8"/><text x="9" y="-11">g₁</text>
      </g>
    </svg>
    <table aria-label="The coordinates. R takes the middle one of each row, which is marked.">
      <tr><th scope="col">coordinate<th scope="col">g₁<th scope="col">g₂<th scope="col">g₃<th scope="col">R
      <tr><th scope="row">1<td><td><td><td>
      <tr><th scope="row">2<td><td><td><td>
    </table>`;
  figure.append(slider.querySelector("figcaption"));
  slider.replaceWith(figure);

  const part = (selector) => figure.querySelector(selector);
  const set = (element, values) =>
    Object.entries(values).forEach(([name, value]) => element.setAttribute(name, value));
  const point = (name, vector) => {
    const [tipX, tipY] = place(vector);
    const length = Math.hypot(tipX, tipY);
    const turn = (Math.atan2(tipY, tipX) * 180) / Math.PI;
    set(part(`g.${name}`), { transform: `translate(${tipX} ${tipY}) rotate(${turn})` });
    set(part(`g.${name} line`), { x1: -length, x2: -Math.min(length, 7) });
  };

  let g1;
  const moveTo = (wanted) => {
    const offset = plus(wanted, times(-1, centre));
    g1 = plus(centre, times(Math.min(1, radius / Math.hypot(...offset)), offset));
    const R = [0, 1].map((k) => middle(g1[k], g2[k], g3[k]));
    const settled = (value) => Number(value.toFixed(12)); // rounding must not choose a sign at 0
    const gap = settled(dot(x, R));
    const cocoercivityGap = settled(dot(x, R) - dot(R, R));

    point("gradient", g1);
    point("median", R);
    const [[x1, y1], [x2, y2]] = [place(g1), place(R)];
    set(part(".handle"), { transform: `translate(${x1} ${y1})` });
    set(part(".drop"), { x1, y1, x2, y2 });
    set(part("text.median"), y2 > 0 ? { x: x2 + 11, y: y2 + 14 } : { x: x2 - 11, y: y2 - 5 });
    const signed = (value, digits) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(digits)}`;
    const gaps = [["monotonicity gap ⟨θ, R⟩", gap], ["co-coercivity gap ⟨θ, R⟩ − ‖R‖²", cocoercivityGap]];
    figure.querySelectorAll("strong").forEach((line, k) => {
      line.textContent = `${gaps[k][0]} = ${signed(gaps[k][1], 5)}`;
      line.className = gaps[k][1] < 0 ? "negative" : "";
    });
    part("span").textContent =
      gap < 0 ? "Both fail: every step pushes the points apart."
      : cocoercivityGap < 0 ? "Only (3) fails: the step 2/L pushes them apart."
      : "Both (2) and (3) hold for this pair.";
    [0, 1].forEach((k) => {
      const values = [g1[k], g2[k], g3[k], R[k]];
      part("table").rows[k + 1].querySelectorAll("td").forEach((entry, j) => {
        entry.textContent = signed(values[j], 3);
        entry.className = j === 3 || j === values.indexOf(R[k]) ? "chosen" : "";
      });
    });
  };

  const svg = part("svg");
  const pointer = ({ clientX, clientY }) => {
    const p = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
    return [p.x / SCALE, -p.y / SCALE];
  };
  const handle = part(".handle");
  // A finger on the handle drags it; anywhere else it still scrolls the page, and a tap moves it.
  handle.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
  svg.addEventListener("pointerdown", (event) => {
    if (event.pointerType === "touch" && !handle.contains(event.target)) return;
    event.preventDefault();
    svg.setPointerCapture(event.pointerId);
    handle.focus({ preventScroll: true });
    moveTo(pointer(event));
  });
  svg.addEventListener("pointermove", (event) => {
    if (svg.hasPointerCapture(event.pointerId)) moveTo(pointer(event));
  });
  svg.addEventListener("click", (event) => {
    if (event.pointerType === "touch") moveTo(pointer(event));
  });
  handle.addEventListener("keyup", ({ key }) => {
    if (key === "Tab") part("p").scrollIntoView({ block: "start", behavior: "instant" }); // the gaps
  });
  handle.addEventListener("keydown", (event) => {
    if (!(event.key in KEYS)) return;
    event.preventDefault();
    moveTo(plus(g1, times(KEY_STEP, KEYS[event.key])));
  });

  point("theta", x);
  moveTo(times(dot(v, x), v));
});
