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
