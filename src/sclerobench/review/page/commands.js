// Everything that a key or a button can do. The page of keys is made from this one list.

import { byId, describe } from "./elements.js";
import { clamp, lengthOf, nearest, pointAt } from "./line.js";
import { KINDS, placesOf } from "./marking.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const PAN = 80;
const ZOOM = 1.4;

/** Rows of [keys as shown, what they do, { key or button's name: action }]. */
function commands({ editor, photograph, strip, panel, light, pages }) {
  const along = alongTheLine(editor, photograph, strip, panel);
  const tool = (key, name) => {
    const choose = () => Object.assign(editor, { tool: name, selected: null });
    return { [key]: choose, [name]: choose };
  };
  const grade = (key) => ({
    [key]: () => editor.grade(`AQ${key}`),
    [`AQ${key}`]: () => editor.grade(`AQ${key}`),
  });
  const tick = (name) => () => editor.check(name, !editor.marking.checked.includes(name));
  const arrows = (prefix, action) =>
    Object.fromEntries(
      Object.entries(ARROWS).map(([key, step]) => [prefix + key, () => action(step)]),
    );
  const zoom = (factor) => () => {
    const at = editor.selected?.at ?? editor.cursor;
    photograph.zoomAbout(
      at === null ? photograph.size.map((side) => side / 2) : photograph.place(at, 0),
      factor,
    );
    if (at !== null) strip.zoomAbout(strip.place(at, 0), factor);
  };
  const nextReader = () => {
    const { others } = editor.image;
    const now = others.findIndex(({ marking }) => marking.annuli === editor.marking.annuli);
    if (editor.desk.mode === "consensus")
      editor.take(others[(Math.max(now, 0) + 1) % others.length]);
  };
  return [
    [
      "Enter",
      "Accept, and go to the next image that waits",
      { Enter: pages.accept, accept: pages.accept },
    ],
    [
      "A, C, E, M",
      "Place annuli, circuli, the edge, the first marine circulus",
      {
        ...tool("a", "annulus"),
        ...tool("c", "circulus"),
        ...tool("e", "edge"),
        ...tool("m", "marine"),
      },
    ],
    [
      "L, B",
      "Draw or bend the line; measure a scale bar",
      { ...tool("l", "line"), ...tool("b", "bar") },
    ],
    ["Space", "Add a mark or a bend at the cursor", { " ": along.add }],
    [
      "Delete",
      "Delete what is selected, or is at the cursor",
      { Delete: along.remove, Backspace: along.remove },
    ],
    [
      ", and .",
      "Select the mark or point before, or after",
      { ",": () => along.select(-1), ".": () => along.select(1) },
    ],
    [
      "Arrows",
      "Move the selection or the cursor (Shift: faster)",
      {
        ...arrows("", along.nudge),
        ...arrows("Shift+", (step) => along.nudge(step.map((each) => 10 * each))),
      },
    ],
    ["Esc", "Select nothing, or leave a field", { Escape: () => (editor.selected = null) }],
    ["F", "Move the focus to the pointer", { f: along.focus }],
    ["R", "Let the model mark the line again", { r: () => editor.markAgain() }],
    [
      "Ctrl+Z, Ctrl+Y",
      "Undo; redo",
      {
        "Ctrl+z": editor.undo,
        undo: editor.undo,
        "Ctrl+y": editor.redo,
        "Ctrl+Shift+z": editor.redo,
        redo: editor.redo,
      },
    ],
    [
      "G, T",
      "Type the age; type a note",
      { g: () => byId("age").select(), t: () => byId("note").focus() },
    ],
    ["1, 2, 3", "Readability AQ1, AQ2, AQ3", { ...grade(1), ...grade(2), ...grade(3) }],
    [
      "Shift+A, E, C",
      "Tick the annuli, edge or circuli as checked",
      { "Shift+a": tick("annuli"), "Shift+e": tick("edge"), "Shift+c": tick("circuli") },
    ],
    ["W", "In a consensus, use the next reader's marks", { w: nextReader }],
    ["+ and -", "Zoom in and out", { "+": zoom(ZOOM), "=": zoom(ZOOM), "-": zoom(1 / ZOOM) }],
    [
      "Z, 0",
      "Zoom to the line and back; show the whole image",
      { z: () => photograph.toggleClose(), 0: () => [photograph.fitWhole(), strip.fit()] },
    ],
    [
      "Ctrl+Arrows",
      "Move the photograph",
      arrows("Ctrl+", (step) => photograph.pan(...step.map((each) => -PAN * each))),
    ],
    [
      "S, Shift+S",
      "Brighter; darker",
      { s: () => light.step("brightness", 1), "Shift+s": () => light.step("brightness", -1) },
    ],
    [
      "D, Shift+D",
      "More contrast; less",
      { d: () => light.step("contrast", 2), "Shift+d": () => light.step("contrast", -2) },
    ],
    [
      "I, X",
      "Invert the picture; reset the light",
      { i: () => light.invert(), x: () => light.reset() },
    ],
    ["H", "Hide or show the marks", { h: () => (editor.marksAreHidden = !editor.marksAreHidden) }],
  ];
}

/** These work when no image is open, too. */
function pageCommands(pages) {
  const help = () => byId("help").showModal();
  const [next, previous] = [1, -1].map((step) => () => pages.step(step));
  return [
    [
      "N, P",
      "Next and previous image, without accepting",
      { n: next, PageDown: next, p: previous, PageUp: previous },
    ],
    ["/", "Find an image by name", { "/": () => byId("find").select() }],
    ["U", "Write the tables now", { u: pages.writeTables, tables: pages.writeTables }],
    ["?", "Show these keys", { "?": help, help }],
  ];
}

/** What the keys do to the selection, or else at the cursor. */
function alongTheLine(editor, photograph, strip, panel) {
  const line = () => editor.marking.line;
  const reveal = (at) => [photograph, strip].forEach((view) => view.reveal(at));
  return {
    add() {
      if (editor.tool === "bar") return panel.askScaleBar();
      if (!editor.hasLine) {
        const [width, height] = editor.image.size;
        editor.selected = { kind: "point", index: 0 };
        return editor.shape(
          [
            [width / 2, height / 2],
            [0.9 * width, height / 2],
          ],
          { isNew: true },
        );
      }
      if (editor.cursor === null)
        return editor.say("Move the cursor along the line first, with the arrows.");
      if (editor.tool === "line") {
        const point = pointAt(line(), editor.cursor);
        const index = nearest(line(), point).index + 1;
        editor.shape(line().toSpliced(index, 0, point));
        if (!editor.image.line_is_fixed) editor.selected = { kind: "point", index };
        return;
      }
      editor.place(editor.tool, null, editor.cursor);
      editor.selected = null;
    },
    remove() {
      const { selected, cursor, tool, marking } = editor;
      if (selected?.kind === "point") {
        const isBend = selected.index > 0 && selected.index < line().length - 1;
        editor.selected = null;
        return isBend && editor.shape(line().toSpliced(selected.index, 1));
      }
      if (selected) return editor.place(selected.kind, selected.at, null);
      const places = cursor !== null && tool in KINDS ? placesOf(marking, tool) : [];
      const [at] = places.sort((a, b) => Math.abs(a - cursor) - Math.abs(b - cursor));
      if (Math.abs(at - cursor) * photograph.zoom < 8) editor.place(tool, at, null);
    },
    select(step) {
      const { selected, cursor, tool, marking } = editor;
      if (!editor.hasLine) return;
      if (tool === "line") {
        editor.selected = {
          kind: "point",
          index: clamp((selected?.index ?? -step) + step, 0, line().length - 1),
        };
        return;
      }
      const from = selected?.at ?? cursor ?? -step * Infinity;
      const ahead = (tool in KINDS ? placesOf(marking, tool) : []).filter(
        (at) => step * (at - from) > 0,
      );
      if (!ahead.length) return;
      editor.selected = { kind: tool, at: ahead.at(step > 0 ? 0 : -1) };
      reveal((editor.cursor = editor.selected.at));
    },
    nudge([x, y]) {
      const { selected } = editor;
      if (!editor.hasLine) return;
      if (selected?.kind === "point") {
        const [oldX, oldY] = line()[selected.index];
        const point = [oldX + (2 * x) / photograph.zoom, oldY + (2 * y) / photograph.zoom];
        return editor.shape(line().with(selected.index, point), { field: "point" });
      }
      const step = (x - y) / strip.zoom;
      if (selected) {
        const { kind, at } = selected;
        // Two marks of a kind would become one.
        const isTaken = placesOf(editor.marking, kind).some(
          (other) => other !== at && Math.abs(other - at - step) < 0.02,
        );
        editor.place(kind, at, at + step + (isTaken ? Math.sign(step) / 10 : 0), {
          field: "nudge",
        });
      }
      editor.cursor =
        editor.selected?.at ?? clamp((editor.cursor ?? 0) + 3 * step, 0, lengthOf(line()));
      reveal(editor.cursor);
    },
    focus() {
      if (!editor.hasLine || !photograph.element.matches(":hover"))
        return editor.say("Point at the focus first.");
      editor.shape(line().with(0, photograph.toImage(photograph.pointer)));
    },
  };
}

/** As the list spells it: "a", "Shift+a", "Ctrl+ArrowLeft", "?". */
function nameOf({ key, code, shiftKey, ctrlKey, metaKey, altKey }) {
  // On a keyboard with another alphabet, a letter's place on it stands for the Latin one.
  const letter =
    /^\p{L}$/u.test(key) && (/^[a-z]$/i.test(key) ? key : code.replace("Key", "")).toLowerCase();
  // AltGr comes as Ctrl and Alt, and a sign such as "?" has its Shift in it already.
  const control = (ctrlKey || metaKey) && !altKey ? "Ctrl+" : altKey && !ctrlKey ? "Alt+" : "";
  return control + (shiftKey && (letter || key in ARROWS) ? "Shift+" : "") + (letter || key);
}

export function listen(parts) {
  const [onImage, onPage] = [commands(parts), pageCommands(parts.pages)];
  describe(byId("keys"), [...onImage, ...onPage]);
  const [imageActions, pageActions] = [onImage, onPage].map((rows) =>
    Object.assign({}, ...rows.map((row) => row[2])),
  );
  const run = (name) => {
    const action =
      pageActions[name] ?? (parts.editor.image && !parts.pages.isTurning && imageActions[name]);
    if (action) action();
    parts.editor.changed();
    return name in pageActions || name in imageActions;
  };

  document.addEventListener("keydown", (event) => {
    const { target, key } = event;
    // A key that is held down must not accept image after image.
    if (
      document.querySelector("dialog[open]") ||
      event.isComposing ||
      (key === "Enter" && event.repeat)
    )
      return;
    if (target.matches("textarea, [type=number], [type=search]")) {
      if (key !== "Escape" && (key !== "Enter" || event.shiftKey)) return;
      event.preventDefault();
      target.blur();
      if (key === "Enter" && target.id === "age") run("accept");
    } else if (!(
      target.matches("button, input") && ["Enter", " ", ...Object.keys(ARROWS)].includes(key)
    )) {
      if (run(nameOf(event))) event.preventDefault();
    }
  });
  document.addEventListener("click", ({ target, detail }) => {
    const command = target.closest("[data-command]")?.dataset.command;
    // A control that kept the focus after a click would take the next Enter or Space for itself.
    if (detail && !target.closest("dialog")) {
      setTimeout(
        () =>
          document.activeElement.matches(
            "body > :not(dialog) :is(button, [type=checkbox], [type=range])",
          ) && document.activeElement.blur(),
      );
      target.closest("button")?.blur();
    }
    if (command) run(command);
  });
}
