// The page of one eye: its pictures, overlays and close-ups, and the grader's tools.
const VERDICT_MARKS = { accepted: " ✓", added: " ✓", rejected: " ✗", undecided: "" };
const VERDICT_WORDS = { accepted: "Accepted", added: "Added by grader", rejected: "Rejected" };
const NUMBERED = 24; // More numbers would hide the retina.

const viewer = new Viewer($("#stage"));
let view = data.views[0];
let lesions = [];
let selected = 0; // a lesion's number
let tool = "select";

const chartShown = () => data.charts[view.chart];
const fieldsShown = () => view.photographs.map(fieldOf);
const isShown = (lesion) => lesion.chart === chartShown() &&
  (view.photographs.length > 1 || lesion.photographs.includes(view.photographs[0]) ||
    contains(fieldsShown()[0].outline, centerOf(lesion.outline)));

// The model's lesions, then the grader's, so that adding one renumbers none.
function listLesions() {
  const found = data.charts.flatMap((chart) => chart.lesions
    .filter((lesion) => lesion.sightings.length)
    .map((lesion) => ({ ...lesion, chart, photographs: lesion.sightings.map(([number]) => number) })));
  const added = data.charts.flatMap((chart) => chart.fields
    .filter((field, i) => chart.fields.findIndex((other) => other.review === field.review) === i)
    .flatMap((field) => field.review.added.map((mark) => ({
      name: $(`#kind [data-kind="${mark.kind}"][data-trait="${mark.trait}"]`).textContent,
      facts: chart.lesions.find((lesion) => `${lesion.outline}` === `${mark.outline}`)?.facts ?? [],
      ...mark, mark, field, chart, photographs: [field.photograph],
    }))));
  return [...found, ...added].map((lesion, i) => {
    const verdict = verdictOf(lesion);
    const counted = verdict !== "rejected" && !(lesion.outvoted && verdict === "undecided");
    return { ...lesion, number: i + 1, verdict, counted };
  });
}

// The photograph on which a lesion was found, if that is at hand.
function viewOf(lesion) {
  const views = data.views.filter((each) => data.charts[each.chart] === lesion.chart);
  return views.findLast((each) => each.photographs.includes(lesion.photographs[0])) ?? views[0];
}

function outlineOf(lesion, ...more) {
  const d = pathOf(lesion.outline);
  const states = `${lesion.counted ? "" : "left-out"} ${lesion.number === selected ? "selected" : ""}`;
  return svg("g",
    { class: `lesion ${lesion.kind} ${states}`, "data-layer": lesion.kind, "data-number": lesion.number },
    svg("path", { class: "casing", d }), svg("path", { d }), ...more);
}

function overlayOf(lesion) {
  const [x, y] = lesion.outline.reduce((top, point) => (point[1] < top[1] ? point : top));
  const number = lesion.number <= NUMBERED || lesion.number === selected ? lesion.number : "";
  return outlineOf(lesion,
    svg("text", { x, y, dy: "-0.45em" }, number + VERDICT_MARKS[lesion.verdict]),
    svg("title", {}, [`${lesion.number}. ${lesion.name}`, ...lesion.facts].join("\n")));
}

function cardOf(lesion) {
  const box = around(lesion.outline, 0.6 * lesion.chart.landmarks.disc_diameter_px);
  const choice = (verdict, label) =>
    html("button", { "data-verdict": verdict, "aria-pressed": lesion.verdict === verdict }, label);
  const state = VERDICT_WORDS[lesion.verdict] ?? (lesion.outvoted && "Not counted: other views disagree");
  return html("li",
    { "data-number": lesion.number, class: `${lesion.counted ? "" : "left-out"} ${lesion.number === selected ? "selected" : ""}` },
    html("button", { class: "close-up", "aria-label": `Show lesion ${lesion.number}` },
      svg("svg", { viewBox: box.join(" ") },
        svg("use", { href: `#picture-${data.views.indexOf(viewOf(lesion))}` }), outlineOf(lesion))),
    html("div", { class: "verdicts controls" },
      ...(lesion.mark ? [choice("rejected", "Remove")] : [choice("accepted", "Accept"), choice("rejected", "Reject")])),
    html("b", {}, `${lesion.number}. ${lesion.name}`),
    state && html("i", {}, state),
    ...lesion.facts.map((fact) => html("small", {}, fact)));
}

function landmarksOf(chart) {
  const [disc, fovea] = ["disc", "fovea"].map((name) => landmarkOf(chart, name));
  const r = chart.landmarks.disc_diameter_px / 2;
  const arm = r / 6;
  return [
    disc && svg("circle", { cx: disc[0], cy: disc[1], r }),
    disc && svg("text", { x: disc[0], y: disc[1] + r, dy: "1.2em" }, "Disc"),
    fovea && svg("path", { d: `M${fovea}m${-arm} 0h${2 * arm}m${-arm} ${-arm}v${2 * arm}` }),
  ].filter(Boolean);
}

function drawLayers() {
  const off = $$("#legend input:not(:checked)").map((box) => box.value);
  for (const layer of $$("[data-layer]")) {
    const elsewhere = "chart" in layer.dataset && +layer.dataset.chart !== view.chart;
    layer.toggleAttribute("hidden", elsewhere || off.includes(layer.dataset.layer));
  }
}

function draw() {
  lesions = listLesions();
  const leftOut = lesions.filter((lesion) => !lesion.counted).length;
  $("#picture").setAttribute("href", `#picture-${data.views.indexOf(view)}`);
  $("#view").selectedIndex = data.views.indexOf(view);
  $("#landmarks").replaceChildren(...landmarksOf(chartShown()));
  $("#lesions").replaceChildren(...lesions.filter(isShown).map(overlayOf));
  $("#cards").replaceChildren(...lesions.filter(viewOf).map(cardOf));
  $("#tally").textContent = !lesions.length ? "none marked"
    : `${lesions.length} marked${leftOut ? `, ${leftOut} not counted` : ""}. DD: disc diameters.`;
  $("#close-ups").classList.toggle("many", lesions.length > 8);
  for (const box of $$("#complete input")) {
    const ticks = fieldsShown().map((field) => field.review.complete.includes(box.value));
    box.checked = ticks.every(Boolean);
    box.indeterminate = !box.checked && ticks.some(Boolean);
  }
  $("#pending").hidden = $("#discard").disabled = !fields.some(isPending);
  $("#export").disabled = !fields.some((field) => timeOf(field.review));
  drawLayers();
}

// Views of one chart share a frame, so a zoomed spot stays put while the grader compares them.
function showView(next) {
  const keepZoom = viewer.box !== viewer.home && next.chart === view.chart &&
    next.photographs.some((number) => contains(fieldOf(number).outline, middleOf(viewer.box)));
  view = next;
  viewer.home = view.box;
  if (!keepZoom) viewer.look(viewer.home);
  draw();
}

function zoomTo(lesion) {
  selected = lesion.number;
  showView(isShown(lesion) ? view : viewOf(lesion));
  viewer.look(around(lesion.outline, 2 * lesion.chart.landmarks.disc_diameter_px));
}

const scrollToSelected = () => $("#cards .selected")?.scrollIntoView({ block: "nearest" });

// What is put on a mosaic belongs to the photograph that shows the spot most centrally.
function ownerOf(point) {
  const remoteness = (field) =>
    distance(centerOf(field.outline), point) + (contains(field.outline, point) ? 0 : 1e9);
  return fieldsShown().sort((a, b) => remoteness(a) - remoteness(b))[0];
}

function stroke(points, isDone) {
  $("#sketch").setAttribute("points", isDone ? "" : points.join(" "));
  if (!isDone || points.length < 3) return;
  const field = ownerOf(centerOf(points));
  if (!points.some((point) => contains(field.outline, point))) return;
  const { kind, trait } = $("#kind").selectedOptions[0].dataset;
  edit(field, { added: [...field.review.added, { kind, trait, outline: points }] });
  $(`#legend [value="${kind}"]`).checked = true;
  draw();
}

function pickTool(name) {
  tool = $("#stage").dataset.tool = name;
  viewer.onStroke = tool === "draw" ? stroke : null;
  press($$("#tools button"), (button) => button.dataset.tool === tool);
  $("#hint").textContent = $(`#tools [data-tool="${tool}"]`).dataset.hint;
}

function setReviewing(isOn) {
  document.body.classList.toggle("reviewing", isOn);
  $("#review").hidden = !isOn;
  press([$("#reviewing")], () => isOn);
  pickTool("select");
}

viewer.onClick = (point, target) => {
  if (tool === "select") {
    selected = +target.closest("[data-number]")?.dataset.number;
  } else {
    moveLandmark(chartShown(), ownerOf(point), tool, point);
    $('#legend [value="landmarks"]').checked = true;
    pickTool("select");
  }
  draw();
  if (target.closest("[data-number]")) scrollToSelected();
};

$("#cards").onclick = ({ target }) => {
  const lesion = lesions[target.closest("li")?.dataset.number - 1];
  const { verdict } = target.dataset;
  if (!lesion) return;
  if (!verdict) return zoomTo(lesion);
  decide(lesion, verdict === lesion.verdict ? "undecided" : verdict);
  draw();
  $(`#cards [data-number="${lesion.number}"] [data-verdict="${verdict}"]`)?.focus();
};

document.onkeydown = ({ key, target, ctrlKey, metaKey, altKey }) => {
  const verdict = { a: "accepted", r: "rejected" }[key.toLowerCase()];
  const lesion = lesions[selected - 1];
  const isTyping = ctrlKey || metaKey || altKey || target.matches("#grader, select");
  if (!verdict || !lesion || isTyping || $("#review").hidden) return;
  decide(lesion, verdict);
  const next = lesions.slice(selected).find((each) => each.verdict === "undecided" && viewOf(each));
  selected = 0;
  if (next) zoomTo(next);
  else draw();
  scrollToSelected();
};

$("#complete").onchange = ({ target: { value, checked } }) => {
  for (const field of fieldsShown()) {
    edit(field, { complete: toggled(field.review.complete, value, checked) });
  }
  draw();
};

$("#grader").onchange = () => {
  storage.mrgpuGrader = $("#grader").value;
  for (const field of fields.filter(isPending)) edit(field, {});
};

$("#discard").onclick = () => {
  if (!confirm("Discard your changes to this eye?")) return;
  discardDrafts();
  draw();
};

for (const button of $$("#tools button")) button.onclick = () => pickTool(button.dataset.tool);
$("#kind").onchange = () => pickTool("draw");
$("#export").onclick = exportDecisions;
$("#reviewing").onclick = () => setReviewing($("#review").hidden);
$("#legend").onchange = drawLayers;
$("#view").onchange = ({ target }) => showView(data.views[target.selectedIndex]);
$("#zoom-in").onclick = () => viewer.zoom(1.5);
$("#zoom-out").onclick = () => viewer.zoom(1 / 1.5);
$("#zoom-fit").onclick = () => viewer.look(viewer.home);
// Paper always shows the whole eye.
onbeforeprint = () => {
  selected = 0;
  viewer.box = viewer.home;
  showView(data.views[0]);
};

$("#grader").value = storage.mrgpuGrader ?? "";
loadDrafts();
setReviewing(fields.some(isPending));
showView(view);
