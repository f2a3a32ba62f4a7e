// What the photograph and the strip share: two canvases, the drawing of marks, and the pointer.

import { clamp, distance } from "./line.js";
import { KINDS, placesOf } from "./marking.js";

export const COLOURS = {
  annulus: "#ff4fa3",
  circulus: "#ffe14d",
  edge: "#ff9f1c",
  marine: "#3ddc97",
  line: "#56b4e9",
};
const READERS = ["#7fd4ff", "#c9a0ff", "#b6f05a", "#ffb3a7", "#ffffff"];
export const readerColour = (index) => READERS[index % READERS.length];

// In pixels of the screen.
const REACH = { annulus: 22, edge: 16, marine: 16, circulus: 6 };
const GRIP = { along: 8, circulus: 4, across: 26 };
const NEAR_THE_LINE = 45;
const SMALLEST_DRAG = 3;

/** Lines with a dark rim, which show on any photograph. Each is a list of points. */
export function stroke(context, lines, colour, weight, dashes = []) {
  context.beginPath();
  for (const points of lines) {
    context.moveTo(...points[0]);
    for (const point of points.slice(1)) context.lineTo(...point);
  }
  context.setLineDash(dashes);
  for (const [ink, width] of [
    ["#000a", weight + 1.5],
    [colour, weight],
  ]) {
    Object.assign(context, { strokeStyle: ink, lineWidth: width });
    context.stroke();
  }
}

export function write(context, text, [x, y], colour, textAlign = "center") {
  Object.assign(context, {
    font: "600 12px system-ui, sans-serif",
    textBaseline: "middle",
    textAlign,
  });
  Object.assign(context, {
    strokeStyle: "#000",
    lineWidth: 3,
    lineJoin: "round",
    fillStyle: colour,
  });
  context.setLineDash([]);
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

/**
 * A subclass has `zoom` (screen pixels for one of the photograph's), and gives:
 * place(at, across) and locate(point), between the line and the screen; drawPicture and drawMarks;
 * and fit, pan and zoomAbout.
 */
export class View {
  #frame = null;
  #drawn = [];

  constructor(element, editor) {
    Object.assign(this, { element, editor });
    this.contexts = [...element.querySelectorAll("canvas")].map((each) => each.getContext("2d"));
    editor.addEventListener("change", () => this.redraw());
    editor.addEventListener("open", () => this.fit());
    new ResizeObserver(() => this.#resize()).observe(element);
    element.addEventListener("contextmenu", (event) => event.preventDefault());
    element.addEventListener("pointerdown", (event) => editor.image && this.#press(event));
    element.addEventListener("pointermove", (event) => editor.image && this.#hover(event));
    element.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  get size() {
    return [this.element.clientWidth, this.element.clientHeight];
  }

  redraw() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      const [picture, marks] = this.contexts;
      const shown = this.editor.image ? [this.editor.bitmap, ...this.pictureKey()] : [null];
      // Drawing ten million pixels is the slow part, and most edits leave them as they are.
      if (shown.some((each, index) => each !== this.#drawn[index])) {
        this.#clear(picture);
        if (this.editor.image) this.drawPicture(picture);
        this.#drawn = shown;
      }
      this.#clear(marks);
      if (this.editor.image) this.drawMarks(marks);
    });
  }

  /** Circuli are dots, and the rest are bars. What nobody has checked is hollow or dashed. */
  drawTicks(context, stretch = 1) {
    const { marking, selected, cursor } = this.editor;
    const tick = (at, reach) => [this.place(at, -reach * stretch), this.place(at, reach * stretch)];
    if (cursor !== null) stroke(context, [tick(cursor, 12)], "#fff", 0.75);
    if (selected?.kind in REACH)
      stroke(context, [tick(selected.at, REACH[selected.kind] + 1)], "#fff", 6);
    this.#drawCirculi(context);
    for (const kind of ["marine", "edge", "annulus"]) {
      const bars = placesOf(marking, kind).map((at) => tick(at, REACH[kind]));
      stroke(
        context,
        bars,
        COLOURS[kind],
        2.5,
        marking.checked.includes(KINDS[kind].check) ? [] : [5, 4],
      );
    }
    const beside = (at) => this.place(at, -REACH.annulus * stretch - 9);
    marking.annuli.forEach((at, index) => write(context, index + 1, beside(at), COLOURS.annulus));
    if (marking.edge !== null) write(context, "E", beside(marking.edge), COLOURS.edge);
    if (marking.first_marine !== null)
      write(context, "M", beside(marking.first_marine), COLOURS.marine);
  }

  #drawCirculi(context) {
    const { circuli, checked } = this.editor.marking;
    const usualGap = (this.zoom * (circuli.at(-1) - circuli[0])) / (circuli.length - 1) || Infinity;
    const radius = clamp(usualGap / 4, 1.5, 3.5);
    context.beginPath();
    for (const [x, y] of circuli.map((at) => this.place(at, 0))) {
      context.moveTo(x + radius, y);
      context.arc(x, y, radius, 0, 2 * Math.PI);
    }
    const [fillStyle, strokeStyle] = checked.includes("circuli")
      ? [COLOURS.circulus, "#000"]
      : ["#fff", "#b36b00"];
    Object.assign(context, { fillStyle, strokeStyle, lineWidth: 1.2 }).setLineDash([]);
    if (radius <= 1.5) context.fillStyle = checked.includes("circuli") ? fillStyle : strokeStyle;
    context.fill();
    if (radius > 1.5) context.stroke();
  }

  /** What a press here would take hold of: { drag(point, dragging), select, remove }, or null. */
  grip(point) {
    const { editor } = this;
    const mark = editor.hasLine && !editor.marksAreHidden && this.#markAt(point);
    if (!mark) return null;
    const offset = mark.at - this.locate(point).at;
    return {
      drag: (to, dragging) =>
        editor.place(mark.kind, mark.at, this.locate(to).at + offset, { dragging }),
      select: () => (editor.selected = mark),
      remove: () => editor.place(mark.kind, mark.at, null),
    };
  }

  #markAt(point) {
    const { marking, tool } = this.editor;
    const { at, off } = this.locate(point);
    // Circuli lie so close that they would catch every drag, so they need their own tool.
    const kinds = tool === "circulus" ? [tool] : ["annulus", "edge", "marine"];
    const apart = (mark) => Math.abs(mark.at - at) * this.zoom;
    const within = kinds
      .flatMap((kind) => placesOf(marking, kind).map((place) => ({ kind, at: place })))
      .filter((mark) => off <= GRIP.across && apart(mark) <= (GRIP[mark.kind] ?? GRIP.along));
    return within.sort((a, b) => (b.kind === tool) - (a.kind === tool) || apart(a) - apart(b))[0];
  }

  #isOnLine(point) {
    return this.editor.hasLine && this.locate(point).off <= NEAR_THE_LINE;
  }

  #pointOf(event) {
    const corner = this.element.getBoundingClientRect();
    return [event.clientX - corner.left, event.clientY - corner.top];
  }

  #hover(event) {
    if (event.buttons) return;
    const point = (this.pointer = this.#pointOf(event));
    const grip = this.grip(point);
    const mayAdd = this.#isOnLine(point) && this.editor.tool in KINDS;
    this.element.style.cursor = grip?.select ? "move" : grip || mayAdd ? "crosshair" : "grab";
    const cursor = this.#isOnLine(point) ? this.locate(point).at : null;
    if (cursor === this.editor.cursor) return;
    this.editor.cursor = cursor;
    this.editor.changed();
  }

  #press(event) {
    const { editor, element } = this;
    const start = this.#pointOf(event);
    const grip = this.grip(start);
    const held = event.button === 0 ? grip : null;
    const listening = new AbortController();
    const on = (name, listener) => element.addEventListener(name, listener, listening);
    let [last, hasMoved] = [start, false];
    element.setPointerCapture(event.pointerId);
    on("pointermove", (moved) => {
      const point = this.#pointOf(moved);
      hasMoved ||= distance(start, point) >= SMALLEST_DRAG;
      if (!hasMoved) return;
      editor.cursor = null;
      if (held) held.drag(point, true);
      else this.pan(point[0] - last[0], point[1] - last[1]);
      last = point;
    });
    on("pointercancel", () => {
      listening.abort();
      editor.preview(editor.committed);
    });
    on("pointerup", () => {
      listening.abort();
      if (hasMoved) held?.drag(last, false);
      else if (event.button === 2) grip?.remove?.();
      else if (held) held.select?.();
      else if (event.button === 0) this.#click(start);
      editor.changed();
    });
  }

  #click(point) {
    const { editor } = this;
    editor.selected = null;
    if (this.#isOnLine(point) && editor.tool in KINDS && !editor.marksAreHidden) {
      editor.place(editor.tool, null, this.locate(point).at);
    }
  }

  #wheel(event) {
    event.preventDefault();
    // Some browsers count in lines, and a pinch on a touchpad comes as small steps with Ctrl.
    const steps = event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 6 : 1);
    if (this.editor.image) this.zoomAbout(this.#pointOf(event), Math.exp(-steps / 500));
  }

  #resize() {
    for (const { canvas } of this.contexts) {
      [canvas.width, canvas.height] = this.size.map((side) => Math.round(side * devicePixelRatio));
    }
    this.#drawn = [];
    if (this.editor.image) this.fit();
  }

  #clear(context) {
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, ...this.size);
    context.imageSmoothingQuality = "medium";
  }
}
