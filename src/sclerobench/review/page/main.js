// Joins the parts of the page, and turns from image to image.

import { listen } from "./commands.js";
import { Editor } from "./editor.js";
import { byId, showText } from "./elements.js";
import { Light } from "./light.js";
import { Panel } from "./panel.js";
import { Photograph } from "./photograph.js";
import { Queue } from "./queue.js";
import { Saver, ask, photograph as fetchPhotograph } from "./server.js";
import { Strip } from "./strip.js";

const FETCHED_AHEAD = 2;

const desk = await ask("queue").catch((error) => {
  showText(byId("empty"), error.message);
  throw error;
});
const editor = new Editor(desk);
const panel = new Panel(editor);
const photograph = new Photograph(byId("photograph"), editor, (pixels) =>
  panel.askScaleBar(pixels),
);
const strip = new Strip(byId("strip"), editor);
const light = new Light(editor, photograph.element.querySelector(".picture"));
const queue = new Queue(desk.images, (image) => turn(() => show(image)));

const pages = {
  isTurning: false,
  step: (step) => turn(() => queue.beside(step) && show(queue.beside(step))),
  accept: () =>
    turn(async () => {
      if (!(await editor.accept())) return;
      const { age, readability } = editor.marking;
      const remark =
        age === null && readability !== "AQ3"
          ? `${queue.current.name} was accepted with no age.`
          : "";
      const [next] = queue.waiting();
      if (!next) return void pages.writeTables(`${remark} That was the last image.`);
      await show(next);
      if (remark) editor.say(remark);
    }),
  async writeTables(before = "") {
    editor.say(`${before} Writing the tables…`);
    await editor.saver?.flush();
    const { message } = await ask("tables", "POST").catch((error) => error);
    editor.say(`${before} ${message}`);
  },
};

/** One turn at a time, so that a key never acts on an image that is not yet on the screen. */
async function turn(action) {
  if (pages.isTurning) return;
  pages.isTurning = true;
  try {
    await action();
  } finally {
    pages.isTurning = false;
  }
}

async function show(image) {
  const isSaved = async () => !editor.saver || editor.saver.flush();
  if (!(await isSaved())) return;
  try {
    const loaded = await Promise.all([ask(`images/${image.key}`), fetchPhotograph(image.key)]);
    // The pointer may have made another edit while the next image was on its way.
    if (!(await isSaved())) return;
    queue.choose(image);
    editor.say(null);
    editor.open(image.key, ...loaded);
  } catch (error) {
    queue.choose(image);
    panel.showInstead(image.name, `${error.message} Press N for the next image.`);
  }
  // After this image is painted, which must not wait for the others.
  setTimeout(
    () =>
      queue
        .waiting()
        .slice(0, FETCHED_AHEAD)
        .forEach(({ key }) => fetchPhotograph(key)),
    50,
  );
}

editor.addEventListener("change", () => {
  const { marking, committed, saver } = editor;
  if (marking && saver.isSaved && saver.revision)
    queue.setState(committed.finished ? "accepted" : "begun");
});
addEventListener("beforeunload", (event) => editor.saver?.failure && event.preventDefault());
listen({ editor, photograph, strip, panel, light, pages });

const first =
  desk.images.find(({ key }) => Saver.unsaved(desk.desk, key)) ??
  queue.waiting()[0] ??
  desk.images[0];
if (first) await turn(() => show(first));
else panel.showInstead("", "There is nothing to settle: no two readers differ on any image.");
