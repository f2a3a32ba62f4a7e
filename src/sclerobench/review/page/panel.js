// The controls around the photograph: what they show, and the fields that edit the reading.

import { byId, describe, element, showText } from "./elements.js";
import { KINDS } from "./marking.js";
import { COLOURS, readerColour } from "./view.js";

const MESSAGE_MS = 9000;
const HINTS = {
  mark: "Click the line to add a mark. Drag one to move it, or right-click to delete it.",
  line: "Drag from the start outwards for a new line. Drag the line to bend it.",
  bar: "Drag along the scale bar, from one end to the other.",
};
const MODES = { open: "", blind: ", blind", consensus: ", consensus" };

const buttonFor = (command) => document.querySelector(`[data-command="${command}"]`);

export class Panel {
  #message;

  constructor(editor) {
    this.editor = editor;
    const { folder, reader, mode, words } = editor.desk;
    byId("who").textContent = reader + MODES[mode];
    document.title = `${folder}: ${reader}${MODES[mode]}`;
    for (const each of document.querySelectorAll("[data-word]")) {
      each.textContent = words[each.dataset.word] ?? each.textContent;
    }
    for (const [tool, colour] of Object.entries(COLOURS))
      buttonFor(tool).style.setProperty("--colour", colour);
    buttonFor("marine").hidden = "annulus" in words;
    editor.addEventListener("open", () => this.#showImage());
    editor.addEventListener("change", () => this.#showReading());
    editor.addEventListener("say", ({ detail }) => this.#say(detail));
    this.#listenToFields();
    this.#listenToCalibration();
  }

  /** In the place of an image. */
  showInstead(name, text) {
    this.editor.close();
    byId("name").textContent = name;
    for (const id of ["flags", "columns", "others"]) byId(id).replaceChildren();
    showText(byId("empty"), text);
  }

  askScaleBar(pixels) {
    const dialog = byId("calibration");
    dialog.querySelector("form").elements.pixels.value = pixels?.toFixed(1) ?? "";
    dialog.returnValue = "";
    dialog.showModal();
  }

  #say(text) {
    clearTimeout(this.#message);
    showText(byId("message"), text);
    this.#message = setTimeout(() => showText(byId("message"), null), MESSAGE_MS);
  }

  #listenToFields() {
    const { editor } = this;
    const [age, note] = [byId("age"), byId("note")];
    age.addEventListener("input", () =>
      editor.setAge(age.value && age.validity.valid ? age.valueAsNumber : null),
    );
    age.addEventListener("blur", () => this.#showReading());
    note.addEventListener("input", () =>
      editor.commit({ ...editor.marking, note: note.value.toWellFormed() }, "note"),
    );
    for (const box of document.querySelectorAll("[data-check]")) {
      box.addEventListener("change", () => editor.check(box.dataset.check, box.checked));
    }
  }

  #listenToCalibration() {
    const { editor } = this;
    const dialog = byId("calibration");
    dialog.addEventListener("close", () => {
      const { pixels, size, unit, keep } = dialog.querySelector("form").elements;
      if (dialog.returnValue !== "set") return;
      const mm_per_pixel = Number(
        ((size.valueAsNumber * unit.value) / pixels.valueAsNumber).toPrecision(7),
      );
      editor.calibrations.set(`${editor.image.size}`, keep.checked ? mm_per_pixel : null);
      editor.tool = editor.hasLine ? "annulus" : "line";
      editor.commit({ ...editor.marking, mm_per_pixel });
      editor.say(`A pixel is ${Number((1000 * mm_per_pixel).toPrecision(4))} µm.`);
    });
  }

  #showImage() {
    const { name, flags, columns, others } = this.editor.image;
    byId("name").textContent = name;
    byId("flags").replaceChildren(...flagTexts(flags).map((text) => element("span", {}, text)));
    describe(byId("columns"), columns);
    byId("others").replaceChildren(...others.map((other, index) => this.#other(other, index)));
    showText(byId("empty"), null);
    document.activeElement.blur();
  }

  #other(other, index) {
    const { age, readability, note, checked } = other.marking;
    const said = checked.includes("annuli") && readability !== "AQ3" ? `age ${age}` : "no age";
    const row = element(
      "div",
      {},
      element("span", {}, element("b", {}, other.reader), `: ${said}, ${readability}`),
    );
    if (this.editor.desk.mode === "consensus") {
      row.append(element("button", { onclick: () => this.editor.take(other) }, "Use"));
    }
    row.append(element("small", {}, [other.blind ? "Read blind." : "", note].join(" ")));
    row.style.setProperty("--colour", readerColour(index));
    return row;
  }

  #showReading() {
    const { marking, tool, saver, past, future, isMarking, marksAreHidden } = this.editor;
    byId("reading").hidden = byId("hint").hidden = !marking;
    showText(
      byId("failure"),
      saver?.failure &&
        `Your last edit is not saved. ${saver.failure} This browser keeps the edit, and tries again.`,
    );
    buttonFor("undo").disabled = !(marking && past.length);
    buttonFor("redo").disabled = !(marking && future.length);
    if (!marking) return;
    for (const each of document.querySelectorAll("#tools button, #grades button")) {
      each.ariaPressed = [tool, marking.readability].includes(each.dataset.command);
    }
    for (const box of document.querySelectorAll("[data-check]"))
      box.checked = marking.checked.includes(box.dataset.check);
    for (const id of ["age", "note"]) {
      if (document.activeElement !== byId(id)) byId(id).value = marking[id] ?? "";
    }
    byId("count-annuli").value = marking.annuli.length;
    byId("count-circuli").value = marking.circuli.length;
    byId("count-edge").value = marking.edge === null ? "none" : this.editor.measured(marking.edge);
    const differs = marking.age !== null && marking.age !== marking.annuli.length;
    byId("age-remark").classList.toggle("differs", differs);
    byId("age-remark").textContent = ageRemark(marking, differs);
    const hint = marksAreHidden
      ? "The marks are hidden. Press H to show them."
      : HINTS[tool in KINDS ? "mark" : tool];
    byId("hint").textContent = isMarking ? "The model is marking the line…" : hint;
    const state = marking.finished
      ? "Accepted and saved"
      : saver.revision
        ? "Saved, but not yet accepted"
        : "Not read yet";
    byId("saved").textContent = saver.failure ? "Not saved" : saver.isSaved ? state : "Saving…";
  }
}

function ageRemark({ age, annuli, first_marine, readability }, differs) {
  if (readability === "AQ3") return "does not count";
  if (age === null) return "";
  const river = annuli.filter((at) => at <= first_marine).length;
  const habitats = `${river ? `${river} river, ` : ""}${Math.max(age - river, 0)} at sea`;
  return [first_marine === null ? "" : habitats, differs ? `${annuli.length} marked` : ""]
    .filter(Boolean)
    .join("; ");
}

/** A flag may name its transect, as in "doubtful_edge:270". */
function flagTexts(flags) {
  const places = new Map();
  for (const [flag, ...place] of flags.map((each) => each.split(":"))) {
    places.set(flag, [...(places.get(flag) ?? []), ...place]);
  }
  return [...places].map(
    ([flag, at]) => flag.replaceAll("_", " ") + (at.length ? `: ${at.join(", ")}` : ""),
  );
}
