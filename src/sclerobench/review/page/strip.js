// The line straightened, and under it the spacing of the circuli and the brightness along it.

import { clamp, lengthOf, parts } from "./line.js";
import { COLOURS, View, readerColour, stroke, write } from "./view.js";

const HEIGHT = 108;
const MARGIN = 14;
const MOST_ZOOM = 32;
const LANE = 13;
const BRIGHTNESS_ROWS = 20;

export class Strip extends View {
  /** The zoom over that at which the whole line fits, and the share of it that is out to the left. */
  #closer = 1;
  #hidden = 0;
  #brightness = [];

  get #length() {
    return lengthOf(this.editor.marking.line) || 1;
  }

  get zoom() {
    return (this.#closer * (this.size[0] - 2 * MARGIN)) / this.#length;
  }

  place(at, across) {
    return [MARGIN + (at - this.#hidden * this.#length) * this.zoom, HEIGHT / 2 + across];
  }

  /** Any height counts as on the line, so that an annulus can be dragged to a dip in the plot. */
  locate([x]) {
    const at = (x - MARGIN) / this.zoom + this.#hidden * this.#length;
    return { at: clamp(at, 0, this.#length), off: 0 };
  }

  fit() {
    [this.#closer, this.#hidden] = [1, 0];
    this.redraw();
  }

  pan(step) {
    this.#hidden = clamp(this.#hidden - step / this.zoom / this.#length, 0, 1 - 1 / this.#closer);
    this.redraw();
  }

  zoomAbout(point, factor) {
    const { at } = this.locate(point);
    this.#closer = Math.max(1, this.#closer * Math.min(factor, MOST_ZOOM / this.zoom));
    this.pan(point[0] - this.place(at, 0)[0]);
  }

  reveal(at) {
    const [x] = this.place(at, 0);
    if (x < MARGIN || x > this.size[0] - MARGIN) this.pan(this.size[0] / 2 - x);
  }

  pictureKey() {
    return [this.editor.marking.line, this.#closer, this.#hidden];
  }

  drawPicture(context) {
    const { marking, bitmap, image } = this.editor;
    for (const { from, dx, dy, start, length } of parts(marking.line)) {
      const [x, y] = this.place(start, 0);
      context.save();
      context.beginPath();
      context.rect(x - 0.5, 0, length * this.zoom + 1, HEIGHT);
      context.clip();
      context.translate(x, y);
      context.scale(this.zoom, this.zoom);
      context.rotate(-Math.atan2(dy, dx));
      context.drawImage(bitmap, -from[0], -from[1], ...image.size);
      context.restore();
    }
    this.#brightness = marking.line.length ? columnMeans(context) : [];
  }

  drawMarks(context) {
    const { marking, marksAreHidden, hasLine } = this.editor;
    if (!hasLine)
      return write(
        context,
        "The strip along your line appears here.",
        this.size.map((x) => x / 2),
        "#a3afbc",
      );
    const top = HEIGHT + 6 + LANE * this.#drawOthers(context);
    const bottom = this.size[1] - 4;
    const hasSpacings = marking.circuli.length > 2;
    this.#drawBrightness(context, top, bottom, hasSpacings ? "#39434e" : "#a3afbc");
    if (hasSpacings) this.#drawSpacings(context, top, bottom);
    else write(context, "Brightness along the line", [MARGIN, top + 6], "#a3afbc", "left");
    if (marksAreHidden) return;
    const down = (at) => [top, bottom].map((y) => [this.place(at, 0)[0], y]);
    stroke(context, marking.annuli.map(down), COLOURS.annulus, 1);
    if (this.editor.cursor !== null) stroke(context, [down(this.editor.cursor)], "#fff8", 0.75);
    this.drawTicks(context, 1.6);
  }

  /** A row for each reader of this line. Returns how many there are. */
  #drawOthers(context) {
    const { image, marking } = this.editor;
    const beside = image.others
      .map((other, index) => ({ ...other, colour: readerColour(index) }))
      .filter((other) => `${other.marking.line}` === `${marking.line}`)
      .filter((other) => other.marking.checked.includes("annuli"))
      .slice(0, 4);
    beside.forEach(({ reader, marking: { annuli }, colour }, lane) => {
      const y = HEIGHT + 8 + lane * LANE;
      write(context, reader.slice(0, 16), [MARGIN, y], colour, "left");
      for (const at of annuli) write(context, "▲", [this.place(at, 0)[0], y], colour);
    });
    return beside.length;
  }

  #drawBrightness(context, top, bottom, colour) {
    const values = this.#brightness.map(([, value]) => value);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    context.beginPath();
    for (const [x, value] of this.#brightness)
      context.lineTo(x, bottom - ((value - low) / (high - low || 1)) * (bottom - top));
    context.setLineDash([]);
    Object.assign(context, { strokeStyle: colour, lineWidth: 1 });
    context.stroke();
  }

  #drawSpacings(context, top, bottom) {
    const { circuli } = this.editor.marking;
    const gaps = circuli.slice(1).map((at, index) => at - circuli[index]);
    // A stretch of missed circuli would flatten all the rest.
    const widest = 1.15 * gaps.toSorted((a, b) => a - b)[Math.floor(0.93 * (gaps.length - 1))];
    const points = gaps.map((gap, index) => [
      this.place(circuli[index] + gap / 2, 0)[0],
      bottom - Math.min(gap / widest, 1) * (bottom - top),
    ]);
    stroke(context, [points], COLOURS.circulus, 1);
    context.fillStyle = COLOURS.circulus;
    for (const [x, y] of points) context.fillRect(x - 1.5, y - 1.5, 3, 3);
    write(
      context,
      `Spacing, 0 to ${this.editor.measured(widest)}`,
      [MARGIN, bottom - 6],
      "#a3afbc",
      "left",
    );
  }
}

/** [x, brightness] for each column of the strip's middle rows that shows the photograph. */
function columnMeans(context) {
  const { width } = context.canvas;
  const top = Math.round((HEIGHT / 2) * devicePixelRatio - BRIGHTNESS_ROWS / 2);
  const { data } = context.getImageData(0, top, width, BRIGHTNESS_ROWS);
  const means = [];
  for (let column = 0; column < width; column++) {
    let [sum, isWhole] = [0, true];
    for (let at = 4 * column; at < data.length; at += 4 * width) {
      sum += data[at] + data[at + 1] + data[at + 2];
      isWhole &&= data[at + 3] === 255;
    }
    if (isWhole) means.push([column / devicePixelRatio, sum]);
  }
  return means;
}
