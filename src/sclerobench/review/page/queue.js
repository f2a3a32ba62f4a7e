// The list of images. Only the rows in sight are made, so its length does not matter.

import { byId, element } from "./elements.js";

const ROW = 24;
const LONGEST_NAME = 18;

export class Queue {
  current = null;

  constructor(images, onChoose) {
    Object.assign(this, { images, onChoose, listed: images, box: byId("queue") });
    this.box.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(this.box);
    const find = byId("find");
    find.addEventListener("input", () => {
      const wanted = find.value.trim().toLowerCase();
      this.listed = images.filter(({ name }) => name.toLowerCase().includes(wanted));
      this.#draw();
    });
    find.addEventListener("keydown", ({ key }) => {
      if (key === "Enter" && this.listed.length) onChoose(this.listed[0]);
    });
    this.#count();
  }

  choose(image) {
    this.current = image;
    const top = this.listed.indexOf(image) * ROW;
    const { scrollTop, clientHeight } = this.box;
    if (top < scrollTop || top + ROW > scrollTop + clientHeight)
      this.box.scrollTop = top - clientHeight / 3;
    this.#draw();
  }

  setState(state) {
    if (this.current.state === state) return;
    this.current.state = state;
    this.#count();
    this.#draw();
  }

  beside(step) {
    return this.listed[this.listed.indexOf(this.current) + step];
  }

  /** Those that are not accepted, from the next one on and round to the start. */
  waiting() {
    const place = this.images.indexOf(this.current);
    const inTurn = [...this.images.slice(place + 1), ...this.images.slice(0, Math.max(place, 0))];
    return inTurn.filter(({ state }) => state === "new" || state === "begun");
  }

  #count() {
    const done = this.images.filter(({ state }) => state === "accepted").length;
    byId("progress").textContent =
      `${done.toLocaleString("en")} of ${this.images.length.toLocaleString("en")} accepted`;
  }

  #draw() {
    byId("rows").style.height = `${this.listed.length * ROW}px`;
    const first = Math.floor(this.box.scrollTop / ROW);
    const rows = this.listed
      .slice(first, first + this.box.clientHeight / ROW + 2)
      .map((image, index) => {
        const { name, remark, state } = image;
        // Names mostly differ at their ends.
        const room = LONGEST_NAME - (remark ? 4 : 0);
        const short = name.length > room ? `${name.slice(0, 4)}…${name.slice(6 - room)}` : name;
        const properties = {
          className: state,
          title: name,
          tabIndex: -1,
          ariaCurrent: image === this.current,
        };
        const row = element(
          "button",
          properties,
          element("span", {}, short),
          element("small", {}, remark),
        );
        row.addEventListener("click", () => this.onChoose(image));
        row.style.top = `${(first + index) * ROW}px`;
        return row;
      });
    byId("rows").replaceChildren(...rows);
  }
}
