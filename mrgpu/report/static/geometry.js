// Points are [x, y], and boxes are [left, top, width, height], in the frame of a chart.
const ruler = document.createElement("canvas").getContext("2d");

const pathOf = (outline) => `M${outline.join(" ")}Z`;
const contains = (outline, point) => ruler.isPointInPath(new Path2D(pathOf(outline)), ...point);
const distance = ([x, y], [u, v]) => Math.hypot(x - u, y - v);
const middleOf = ([left, top, width, height]) => [left + width / 2, top + height / 2];
const centerOf = (outline) => middleOf(boxOf(outline));
const square = ([x, y], side) => [x - side / 2, y - side / 2, side, side];

function boxOf(outline) {
  const [xs, ys] = [0, 1].map((axis) => outline.map((point) => point[axis]));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return [left, top, Math.max(...xs) - left, Math.max(...ys) - top];
}

// A square with some retina around the outline, and at least `least` across.
function around(outline, least) {
  const [, , width, height] = boxOf(outline);
  return square(centerOf(outline), Math.max(1.5 * width, 1.5 * height, least));
}

// A line encloses nothing, even if it wobbles or comes back. Each loop of a figure of eight counts.
function encloses(stroke) {
  const [x, y] = stroke[0];
  const fan = stroke.slice(1).map(([u, v], i) => (stroke[i][0] - x) * (v - y) - (stroke[i][1] - y) * (u - x));
  const area = fan.reduce((sum, part) => sum + Math.abs(part) / 2, 0);
  const span = Math.hypot(...boxOf(stroke).slice(2));
  const isOpen = distance(stroke[0], stroke.at(-1)) > 0.8 * span;
  return area > (isOpen ? 0.15 : 0.01) * span ** 2;
}
