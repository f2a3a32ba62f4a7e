// The image that is open: its marking, what is selected, and undo. The views draw from this.

import { clamp, lengthOf, rounded } from "./line.js";
import * as edits from "./marking.js";
import { Saver, ask, kept } from "./server.js";

const PAUSE_MS = 120;
const USUAL_CHECKS = ["annuli", "edge"];

export class Editor extends EventTarget {
  image = null;
  marking = null;
  tool = "annulus";
  /** A mark, or { kind: "point", index } for a point of the line. */
  selected = null;
  /** How far along the line the pointer or the keys have put the cursor. */
  cursor = null;
  marksAreHidden = false;
  isMarking = false;
  /** Millimetres a pixel by the size of image, where the reader asked to keep a calibration. */
  calibrations = new Map();

  constructor(desk) {
    super();
    this.desk = desk;
    this.usualChecks = kept.get(`${desk.desk} checks`) ?? USUAL_CHECKS;
  }

  changed() {
    this.dispatchEvent(new Event("change"));
  }

  say(text) {
    this.dispatchEvent(new CustomEvent("say", { detail: text }));
  }

  open(key, image, bitmap) {
    const isNew = image.revision === 0;
    const unsaved = Saver.unsaved(this.desk.desk, key);
    Object.assign(this, { key, image, bitmap, selected: null, cursor: null, isMarking: false });
    Object.assign(this, { past: [], future: [], marking: image.marking, lastField: null });
    this.byHand = new Set(isNew && this.desk.mode !== "consensus" ? [] : ["annuli", "edge"]);
    if (isNew && this.desk.mode !== "consensus") {
      const mm_per_pixel =
        image.marking.mm_per_pixel ?? this.calibrations.get(`${image.size}`) ?? null;
      this.marking = { ...image.marking, checked: this.usualChecks, mm_per_pixel };
    }
    this.committed = this.marking;
    this.saver = new Saver(this.desk.desk, key, unsaved?.revision ?? image.revision, {
      onChange: () => this.changed(),
      onConflict: (theirs) => this.#takeOver(theirs),
    });
    if (unsaved) {
      this.commit(unsaved.marking);
      this.say("Your last edit had not been saved. It is back now.");
    } else if (
      isNew &&
      this.desk.mode === "open" &&
      !this.marking.suggested.length &&
      this.hasLine
    ) {
      // The first reader drew this line, so the run has no marks on it.
      this.#suggest({ save: false });
    }
    const isPlacing = this.tool in edits.KINDS;
    this.tool = this.hasLine ? (isPlacing ? this.tool : "annulus") : "line";
    this.dispatchEvent(new Event("open"));
    this.changed();
  }

  close() {
    this.image = this.marking = null;
    this.changed();
  }

  get hasLine() {
    return this.marking.line.length > 0;
  }

  get mmPerPixel() {
    return this.marking.mm_per_pixel ?? this.image.mm_per_pixel;
  }

  /** A distance with its unit. */
  measured(pixels) {
    const size = this.mmPerPixel;
    return size ? `${Number((pixels * size).toPrecision(3))} mm` : `${Math.round(pixels)} px`;
  }

  /** Show a marking while it is dragged, without saving it. */
  preview(marking) {
    this.marking = marking;
    this.changed();
  }

  /** Edits in a row to one `field`, such as the letters of a note, are undone together. */
  commit(marking, field = null) {
    if (field === null || field !== this.lastField) this.past.push(this.committed);
    this.future = [];
    this.say(null);
    this.#set(marking);
    this.lastField = field;
  }

  undo = () => this.#step(this.past, this.future);
  redo = () => this.#step(this.future, this.past);

  /** Add a mark (`from` is null), move it, or delete it (`to` is null). */
  place(kind, from, to, { dragging = false, field = null } = {}) {
    const at = to === null ? null : edits.onLine(this.committed, to);
    const marking = edits.withMark(this.committed, kind, from, at);
    this.selected = at === null ? null : { kind, at };
    this.byHand.add(edits.KINDS[kind].check);
    if (dragging) this.preview(marking);
    else this.commit(marking, field);
  }

  /** Change the line's points. With `isNew`, the marks of the old line are dropped. */
  shape(points, { dragging = false, isNew = false, field = null } = {}) {
    if (this.image.line_is_fixed) {
      return this.say(
        "This is the first reader's line. It stays, so that your marks can be compared.",
      );
    }
    const line = points.map((point) =>
      point.map((at, axis) => rounded(clamp(at, 0, this.image.size[axis]))),
    );
    if (lengthOf(line) < 4) return this.preview(this.committed);
    const marking = (isNew || !this.committed.line.length ? edits.withNewLine : edits.withLine)(
      this.committed,
      line,
    );
    if (dragging) return this.preview(marking);
    if (isNew) this.byHand.clear();
    if (isNew && marking.age !== null && !marking.suggested.includes("annuli"))
      this.byHand.add("annuli");
    this.commit(marking, field);
    this.#suggest({ newWidth: true });
  }

  markAgain() {
    if (!(this.desk.can_mark && this.hasLine))
      return this.say("There is no model or no line here.");
    this.byHand.clear();
    this.commit({ ...this.marking, finished: false });
    this.#suggest({});
  }

  /** The choice also holds for the images that follow. */
  check(name, on) {
    this.usualChecks = edits.withCheck({ checked: this.usualChecks }, name, on).checked;
    kept.set(`${this.desk.desk} checks`, this.usualChecks);
    this.commit({ ...edits.withCheck(this.marking, name, on), finished: false });
  }

  setAge(age) {
    this.byHand.add("annuli");
    this.commit({ ...edits.withCheck(this.marking, "annuli", true), age, finished: false }, "age");
  }

  grade(readability) {
    const marking = { ...this.marking, readability };
    this.commit({ ...marking, finished: marking.finished && !edits.objection(marking) });
  }

  /** For a consensus: begin again from one reader's marks. */
  take({ marking }) {
    this.selected = null;
    this.commit(edits.withReaders(this.marking, marking));
  }

  /** Resolves to whether the reading is accepted and saved. */
  async accept() {
    const why = this.isMarking
      ? "The model is still marking the line."
      : edits.objection(this.marking);
    if (why) this.say(why);
    else if (!this.marking.finished) this.commit(edits.accepted(this.marking));
    const accepted = this.marking;
    return !why && (await this.saver.flush()) && this.marking === accepted;
  }

  #set(marking) {
    this.marking = this.committed = marking;
    this.saver.save(marking);
  }

  #step(from, to) {
    if (!from.length) return;
    to.push(this.committed);
    this.selected = this.lastField = null;
    this.#set(from.pop());
  }

  #takeOver(theirs) {
    this.past.push(this.committed);
    this.marking = this.committed = theirs;
    this.selected = this.lastField = null;
    this.say(
      "This reading was changed in another tab, and you now see that version. Undo brings back yours.",
    );
  }

  /** The model's marks join the edit that called for them, so that one undo takes back both. */
  async #suggest({ save = true, newWidth = false }) {
    if (!this.desk.can_mark) return;
    const {
      key,
      marking: { line, width },
    } = this;
    const asked = (this.asked = Symbol());
    this.isMarking = true;
    this.changed();
    try {
      // A point that is moved with the arrow keys changes many times a second.
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
      if (this.asked !== asked) return;
      const suggested = await ask(`images/${key}/marks`, "POST", { line, width });
      if (this.asked !== asked || this.committed.line !== line) return;
      let marking = edits.withSuggestions(this.committed, suggested, this.byHand);
      marking = edits.withCheck(marking, "circuli", this.usualChecks.includes("circuli"));
      if (newWidth) marking.width = suggested.width;
      if (save || this.past.length) this.#set(marking);
      else this.marking = this.committed = marking;
      if (!suggested.circuli.length) this.say("The model finds no rings along this line.");
    } catch (error) {
      this.say(`The model could not mark the line. ${error.message}`);
    } finally {
      if (this.asked === asked) this.isMarking = false;
      this.changed();
    }
  }
}
