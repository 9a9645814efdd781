// Moves the controls of nonaffine.plots.explore over the frames stored in the page.
document.addEventListener("DOMContentLoaded", () => {
  // Each returns how many positions a control has, and the one that it is in.
  const readSlider = (slider) => {
    const values = JSON.parse(slider.dataset.values);
    const value = values[slider.valueAsNumber];
    slider.nextElementSibling.textContent = value;
    slider.setAttribute("aria-valuetext", value);
    return [values.length, slider.valueAsNumber];
  };
  const readButtons = (group) => {
    const buttons = [...group.querySelectorAll("button")];
    return [buttons.length, buttons.findIndex((b) => b.getAttribute("aria-pressed") === "true")];
  };

  for (const figure of document.querySelectorAll(".na-explore")) {
    const image = figure.querySelector("img");
    const stored = JSON.parse(figure.querySelector("script").textContent);
    const frames = stored.map((frame) => frame ?? image.src); // the first is in the image
    const show = () => {
      let frame = 0;
      for (const control of figure.querySelectorAll(".na-control")) {
        const slider = control.querySelector("input");
        const [count, position] = slider ? readSlider(slider) : readButtons(control);
        frame = frame * count + position;
      }
      image.src = frames[frame];
    };
    figure.addEventListener("input", show);
    figure.addEventListener("click", ({ target }) => {
      if (!target.matches(".na-choice button")) return;
      for (const button of target.parentElement.querySelectorAll("button")) {
        button.setAttribute("aria-pressed", button === target);
      }
      show();
    });
    for (const input of figure.querySelectorAll("input, button")) input.disabled = false;
    show();
  }
});
