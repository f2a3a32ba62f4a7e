// The geometry of a line with bends. Points are [x, y] in the photograph's pixels.

export const rounded = (value) => Math.round(value * 100) / 100;
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** Each straight part: where it starts along the line, its first point and its direction. */
export function parts(line) {
  let start = 0;
  return line.slice(1).map((end, index) => {
    const from = line[index];
    const length = distance(from, end);
    const [dx, dy] = [0, 1].map((axis) => (end[axis] - from[axis]) / (length || 1));
    start += length;
    return { index, from, dx, dy, length, start: start - length };
  });
}

export const lengthOf = (line) => parts(line).reduce((sum, part) => sum + part.length, 0);

/** The point `at` pixels along the line, and `across` pixels to its side. */
export function pointAt(line, at, across = 0) {
  const { from, dx, dy, start } = parts(line).findLast((part) => part.start <= Math.max(at, 0));
  return [from[0] + (at - start) * dx - across * dy, from[1] + (at - start) * dy + across * dx];
}

/** The place on the line that is nearest to a point: how far along, how far off, in which part. */
export function nearest(line, point) {
  let best = { at: 0, off: Infinity, index: 0 };
  for (const { index, from, dx, dy, length, start } of parts(line)) {
    const along = clamp((point[0] - from[0]) * dx + (point[1] - from[1]) * dy, 0, length);
    const off = distance(point, [from[0] + along * dx, from[1] + along * dy]);
    if (off < best.off) best = { at: start + along, off, index };
  }
  return best;
}
