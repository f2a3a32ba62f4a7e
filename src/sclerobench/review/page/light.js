// Brightness, contrast and inversion. They change the screen alone, and hold from image to image.

import { byId } from "./elements.js";

const SAMPLE = 48;
const DARKEST = 0.1;

export class Light {
  #isInverted = false;

  /** `picture` is the canvas that shows the photograph. */
  constructor(editor, picture) {
    this.picture = picture;
    byId("light").addEventListener("input", () => this.#apply());
    editor.addEventListener("open", () => requestAnimationFrame(() => this.#apply()));
  }

  step(slider, steps) {
    byId(slider).stepUp(steps);
    this.#apply();
  }

  invert() {
    this.#isInverted = !this.#isInverted;
    this.#apply();
  }

  reset() {
    byId("brightness").value = byId("contrast").value = 0;
    this.#isInverted = false;
    this.#apply();
  }

  #apply() {
    const [brightness, contrast] = ["brightness", "contrast"].map(
      (id) => 2 ** byId(id).valueAsNumber,
    );
    const filters = [];
    if (contrast !== 1) {
      // About the specimen's own grey, or a pale scale would turn white, and an otolith black.
      const grey = this.#grey();
      filters.push(
        `brightness(${0.5 / grey}) contrast(${contrast}) brightness(${Math.max(2 * grey, 1)})`,
      );
    }
    if (brightness !== 1) filters.push(`brightness(${brightness})`);
    if (this.#isInverted) filters.push("invert(1)");
    document.body.style.setProperty("--light", filters.join(" ") || "none");
  }

  /** The median of the middle of the view, from 0 to 1. */
  #grey() {
    const { width, height } = this.picture;
    const context = new OffscreenCanvas(SAMPLE, SAMPLE).getContext("2d");
    context.drawImage(
      this.picture,
      width / 3,
      height / 3,
      width / 3,
      height / 3,
      0,
      0,
      SAMPLE,
      SAMPLE,
    );
    const greens = context
      .getImageData(0, 0, SAMPLE, SAMPLE)
      .data.filter((_, index) => index % 4 === 1);
    return Math.max(greens.sort()[greens.length / 2] / 255, DARKEST);
  }
}
