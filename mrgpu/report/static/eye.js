// The picture of an eye, its overlays and its close-ups.
const VERDICT_MARKS = { accepted: " ✓", rejected: " ✗", undecided: "" };
const NUMBERED = 24; // More numbers would hide the retina.
const FEW_PHOTOGRAPHS = 6; // With more, close-ups come from the mosaic, to spare loading them all.

let view = data.views[0] ?? { chart: null, photographs: [], box: [0, 0, 1, 1] };
let lesions = [];
let selected = 0; // a lesion's number
const viewer = new Viewer($("#stage"), view.box);

const chartShown = () => data.charts[view.chart];
const fieldsShown = () => view.photographs.map(fieldOf).filter(Boolean);
const isShown = (lesion) => lesion.chart === view.chart &&
  (view.photographs.length > 1 || lesion.photographs.includes(view.photographs[0]) ||
    contains(fieldsShown()[0].outline, centerOf(lesion.outline)));
const classesOf = (lesion) =>
  `${lesion.verdict} ${lesion.reason ? "left-out" : ""} ${lesion.number === selected ? "selected" : ""}`;

// The photograph on which a lesion was found, if that is at hand.
function viewOf(lesion) {
  const views = data.views.filter((each) => each.chart === lesion.chart);
  const own = views.findLast((each) => each.photographs.includes(lesion.photographs[0]));
  return (views.length <= FEW_PHOTOGRAPHS + 1 && own) || views[0];
}

function pictureOf({ name }) {
  if (name) load($(`#${name}`), $("#corners")?.checked ? "&corners" : "");
  return `#${name}`;
}

function outlineOf(lesion, ...more) {
  const d = [lesion.outline, ...lesion.holes].map(pathOf).join("");
  return svg("g",
    { class: `lesion ${lesion.kind} ${classesOf(lesion)}`, "data-layer": lesion.kind, "data-number": lesion.number },
    svg("path", { class: "casing", d }), svg("path", { d }), ...more);
}

function overlayOf(lesion) {
  const [x, y] = lesion.outline.reduce((top, point) => (point[1] < top[1] ? point : top));
  const isNumbered = (lesion.number <= NUMBERED && !lesion.doubt) || lesion.number === selected;
  return outlineOf(lesion,
    svg("text", { x, y, dy: "-0.45em" }, (isNumbered ? lesion.number : "") + VERDICT_MARKS[lesion.verdict]),
    svg("title", {}, [`${lesion.number}. ${lesion.name}`, ...lesion.facts].join("\n")));
}

function stateOf({ isOwn, verdict, reason }) {
  if (verdict === "rejected") return isOwn ? "Removed" : "Rejected";
  if (reason) return `Not counted: ${reason}`;
  return verdict === "accepted" && (isOwn ? "Added by grader" : "Accepted");
}

function cardOf(lesion) {
  const box = around(lesion.outline, 0.6 * data.charts[lesion.chart].landmarks.disc_diameter_px);
  const labels = lesion.isOwn ? { accepted: "Keep", rejected: "Remove" } : { accepted: "Accept", rejected: "Reject" };
  const choices = Object.entries(labels).map(([verdict, label]) => html("button",
    { id: `${verdict}-${lesion.number}`, "data-verdict": verdict, "aria-pressed": lesion.verdict === verdict }, label));
  return html("li", { "data-number": lesion.number, class: classesOf(lesion) },
    html("button", { id: `show-${lesion.number}`, class: "close-up", "aria-label": `Show lesion ${lesion.number}` },
      svg("svg", { viewBox: box.join(" ") }, svg("use", { href: pictureOf(viewOf(lesion)) }), outlineOf(lesion))),
    html("div", { class: "verdicts controls" }, ...choices),
    html("b", {}, `${lesion.number}. ${lesion.name}`),
    html("i", {}, stateOf(lesion)),
    ...lesion.facts.map((fact) => html("small", {}, fact)));
}

function landmarkMarks({ disc, fovea, diameter }) {
  const [r, arm] = [diameter / 2, diameter / 12];
  return [
    disc && svg("circle", { cx: disc[0], cy: disc[1], r }),
    disc && svg("text", { x: disc[0], y: disc[1] + r, dy: "1.2em" }, "Disc"),
    fovea && svg("path", { d: `M${fovea}m${-arm} 0h${2 * arm}m${-arm} ${-arm}v${2 * arm}` }),
  ].filter(Boolean);
}

// Elements that look the same stay, so that a click is not lost when the page is drawn again.
function update(parent, children) {
  children.forEach((child, index) => {
    const old = parent.children[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastChild.remove();
}

function drawLayers() {
  const off = $$("#legend input:not(:checked)").map((box) => box.value);
  for (const layer of $$("#stage [data-layer]")) {
    const elsewhere = "chart" in layer.dataset && +layer.dataset.chart !== view.chart;
    const isOff = off.includes(layer.dataset.layer) || off.some((name) => layer.classList.contains(name));
    layer.toggleAttribute("hidden", elsewhere || isOff);
  }
}

function draw() {
  const focused = document.activeElement?.id;
  lesions = listLesions();
  const standing = lesions.filter((lesion) => !(lesion.isOwn && lesion.verdict === "rejected"));
  const counted = standing.filter((lesion) => !lesion.reason).length;
  // One photograph is ready sooner than a mosaic, which then covers it.
  const first = data.views.find(({ photographs }) => `${photographs}` === `${view.photographs[0]}`);
  $("#first").setAttribute("href", pictureOf(first ?? view));
  $("#picture").setAttribute("href", pictureOf(view));
  $("#view").selectedIndex = data.views.findIndex(({ name }) => name === view.name);
  update($("#landmarks"), chartShown() ? landmarkMarks(landmarksOf(chartShown())) : []);
  update($("#lesions"), standing.filter(isShown).map(overlayOf));
  update($("#cards"), lesions.filter(viewOf).map(cardOf));
  $("#tally").textContent = !standing.length ? "none marked"
    : `${counted} counted${counted < standing.length ? `, ${standing.length - counted} not counted` : ""}. DD: disc diameters.`;
  $("#faint").hidden = counted === standing.length;
  $("#close-ups").classList.toggle("many", lesions.length > 8);
  drawLayers();
  drawTools();
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

// Views of one chart share a frame, so a zoomed spot stays put while the grader compares them.
function showView(next) {
  const keepZoom = viewer.box !== viewer.home && next.chart === view.chart &&
    next.photographs.some((number) => fieldOf(number) && contains(fieldOf(number).outline, middleOf(viewer.box)));
  view = next;
  viewer.home = view.box;
  if (!keepZoom) viewer.look(viewer.home);
  draw();
}

function zoomTo(lesion) {
  selected = lesion.number;
  showView(isShown(lesion) ? view : viewOf(lesion));
  viewer.look(around(lesion.outline, 2 * data.charts[lesion.chart].landmarks.disc_diameter_px));
  scrollToSelected();
  $("#stage").scrollIntoView({ block: "nearest" });
}

const scrollToSelected = () => $("#cards .selected")?.scrollIntoView({ block: "nearest" });

$("#legend").onchange = drawLayers;
$("#corners")?.addEventListener("change", draw);
$("#view").onchange = ({ target }) => showView(data.views[target.selectedIndex]);
$("#zoom-in").onclick = () => viewer.zoom(1.5);
$("#zoom-out").onclick = () => viewer.zoom(1 / 1.5);
$("#zoom-fit").onclick = () => viewer.look(viewer.home);
// Paper always shows the whole eye.
onbeforeprint = () => {
  selected = 0;
  viewer.box = viewer.home;
  showView(data.views[0] ?? view);
};
