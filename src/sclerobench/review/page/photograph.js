// The photograph at any zoom, with the line, its marks, and those of other readers.

import { clamp, distance, lengthOf, nearest, pointAt } from "./line.js";
import { COLOURS, View, readerColour, stroke, write } from "./view.js";

const MOST_ZOOM = 32;
const HANDLE = 7;

export class Photograph extends View {
  zoom = 1;
  /** Where the photograph's corner lies on the screen. */
  corner = [0, 0];
  #bar = null;
  #isClose = false;

  /** `onScaleBar` is given the length in pixels of a bar that the reader has drawn. */
  constructor(element, editor, onScaleBar) {
    super(element, editor);
    this.onScaleBar = onScaleBar;
  }

  toScreen = (point) => point.map((at, axis) => at * this.zoom + this.corner[axis]);
  toImage = (point) => point.map((at, axis) => (at - this.corner[axis]) / this.zoom);

  place(at, across, line = this.editor.marking.line) {
    return this.toScreen(pointAt(line, at, across / this.zoom));
  }

  locate(point) {
    const found = nearest(this.editor.marking.line, this.toImage(point));
    return { ...found, off: found.off * this.zoom };
  }

  /** The part of the image that lies within the line's length of the focus: the whole scale. */
  fit() {
    const { marking, image } = this.editor;
    const reach = lengthOf(marking.line) * 1.05;
    const corners = [-reach, reach].map((step) =>
      image.size.map((side, axis) => clamp((marking.line[0]?.[axis] ?? 0) + step, 0, side)),
    );
    if (this.#isClose && reach) this.#show(marking.line, 50);
    else this.#show(reach ? corners : [[0, 0], image.size], 12);
  }

  fitWhole() {
    this.#show([[0, 0], this.editor.image.size], 0);
  }

  toggleClose() {
    this.#isClose = !this.#isClose;
    this.fit();
  }

  #show(points, margin) {
    const spans = [0, 1].map((axis) => points.map((point) => point[axis]));
    const [lows, highs] = [Math.min, Math.max].map((end) => spans.map((span) => end(...span)));
    const zooms = this.size.map((side, axis) => (side - 2 * margin) / (highs[axis] - lows[axis]));
    this.zoom = Math.min(...zooms, MOST_ZOOM);
    this.corner = this.size.map(
      (side, axis) => (side - this.zoom * (lows[axis] + highs[axis])) / 2,
    );
    this.redraw();
  }

  pan(...steps) {
    this.corner = this.corner.map((at, axis) => at + steps[axis]);
    this.redraw();
  }

  zoomAbout(point, factor) {
    const fixed = this.toImage(point);
    const whole = Math.min(...this.size.map((side, axis) => side / this.editor.image.size[axis]));
    this.zoom = clamp(this.zoom * factor, whole / 2, MOST_ZOOM);
    this.corner = point.map((at, axis) => at - fixed[axis] * this.zoom);
    this.redraw();
  }

  /** Bring a place on the line into sight. */
  reveal(at) {
    const point = this.place(at, 0);
    if (point.some((value, axis) => value < 20 || value > this.size[axis] - 20)) {
      this.pan(...point.map((value, axis) => this.size[axis] / 2 - value));
    }
  }

  pictureKey() {
    return [this.zoom, ...this.corner];
  }

  drawPicture(context) {
    const size = this.editor.image.size.map((side) => side * this.zoom);
    context.drawImage(this.editor.bitmap, ...this.corner, ...size);
  }

  drawMarks(context) {
    const { marking, image, selected, marksAreHidden, hasLine } = this.editor;
    this.#drawScale(context);
    if (this.#bar) stroke(context, [this.#bar.map(this.toScreen)], "#fff", 2);
    if (marksAreHidden) return;
    image.others.forEach((other, index) => this.#drawOther(context, other.marking, index));
    if (!hasLine) return;
    const points = marking.line.map(this.toScreen);
    stroke(context, [points], COLOURS.line, 1.25);
    this.drawTicks(context);
    points.forEach((point, index) => {
      if (image.line_is_fixed && index) return;
      context.beginPath();
      context.arc(...point, index ? HANDLE - 2 : HANDLE, 0, 2 * Math.PI);
      context.setLineDash([]);
      const isSelected = selected?.kind === "point" && selected.index === index;
      Object.assign(context, { strokeStyle: isSelected ? "#fff" : COLOURS.line, lineWidth: 2.5 });
      context.stroke();
    });
  }

  #drawOther(context, { line, annuli, checked }, index) {
    if (!(line.length && checked.includes("annuli"))) return;
    if (`${line}` !== `${this.editor.marking.line}`) {
      stroke(context, [line.map(this.toScreen)], readerColour(index), 1, [4, 4]);
    }
    const side = 25 + 14 * index;
    const ticks = annuli.map((at) =>
      [side, side + 12].map((across) => this.place(at, across, line)),
    );
    stroke(context, ticks, readerColour(index), 3);
  }

  #drawScale(context) {
    const unit = (this.editor.mmPerPixel ?? 1) / this.zoom;
    const power = 10 ** Math.floor(Math.log10(140 * unit));
    const length = power * [5, 2, 1].find((step) => step === 1 || step * power <= 140 * unit);
    const y = this.size[1] - 12;
    stroke(
      context,
      [
        [
          [12, y],
          [12 + length / unit, y],
        ],
      ],
      "#fff",
      3,
    );
    const text = `${Number(length.toPrecision(1))} ${this.editor.mmPerPixel ? "mm" : "px"}`;
    write(context, text, [12, y - 12], "#fff", "left");
  }

  grip(point) {
    const { tool, image } = this.editor;
    if (tool === "bar") return this.#newBar(point);
    if (image.line_is_fixed) return super.grip(point);
    if (tool === "line") return this.#handle(point) ?? this.#newBend(point) ?? this.#newLine(point);
    return super.grip(point) ?? this.#handle(point);
  }

  #handle(point) {
    const { editor } = this;
    const { line } = editor.marking;
    const index = line.findIndex((each) => distance(this.toScreen(each), point) <= HANDLE + 3);
    if (index < 0 || editor.marksAreHidden) return null;
    const isBend = index > 0 && index < line.length - 1;
    return {
      drag: (to, dragging) => editor.shape(line.with(index, this.toImage(to)), { dragging }),
      select: () => (editor.selected = { kind: "point", index }),
      remove: () => isBend && editor.shape(line.toSpliced(index, 1)),
    };
  }

  #newBend(point) {
    const { line } = this.editor.marking;
    const { off, index } = this.locate(point);
    if (off > HANDLE) return null;
    const bent = (to) => line.toSpliced(index + 1, 0, this.toImage(to));
    return { drag: (to, dragging) => this.editor.shape(bent(to), { dragging }) };
  }

  #newLine(point) {
    const { editor } = this;
    const focus = this.toImage(point);
    return {
      drag: (to, dragging) => {
        editor.shape([focus, this.toImage(to)], { dragging, isNew: true });
        if (!dragging && editor.hasLine) editor.tool = "annulus";
      },
    };
  }

  #newBar(point) {
    const start = this.toImage(point);
    return {
      drag: (to, dragging) => {
        this.#bar = dragging ? [start, this.toImage(to)] : null;
        this.redraw();
        if (!dragging) this.onScaleBar(distance(start, this.toImage(to)));
      },
    };
  }
}
