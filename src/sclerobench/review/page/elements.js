// Making elements. Text only ever goes in as text, so a name or a note cannot become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Fill a <dl> from [term, description] pairs. */
export function describe(list, pairs) {
  list.replaceChildren(
    ...pairs.flatMap(([term, text]) => [element("dt", {}, term), element("dd", {}, text)]),
  );
}

/** Show an element with this text, or hide it where there is none. */
export function showText(shown, text) {
  shown.hidden = !text;
  if (shown.textContent !== (text ?? "")) shown.textContent = text ?? "";
}
