// The grader's buttons, tools and keys.
const LEAST_STROKE = 6; // screen pixels across
let tool = "select";

const uses = () => [...$("#use").options].map((option) => option.value).filter(Boolean);
const isJoined = () => view.photographs.length !== 1;

// The undecided ones of a kind, or once there are none, all that were decided.
function batchOf(kind) {
  const own = lesions.filter((lesion) => lesion.kind === kind && !lesion.isOwn && (!lesion.doubt || !lesion.reason));
  const rest = own.filter(isLeft);
  return rest.length && rest.length < own.length ? [rest, "rest"] : [own, "all"];
}

function drawTools() {
  for (const group of $$("#kinds [data-kind]")) {
    const [batch, word] = batchOf(group.dataset.kind);
    for (const button of group.querySelectorAll("button")) {
      button.textContent = `${button.dataset.all === "accepted" ? "Accept" : "Reject"} ${word}`;
      button.disabled = !batch.length;
    }
    const box = group.querySelector("input");
    const ticks = fieldsShown().map((field) => answerOf(field.photograph, `complete ${box.value}`));
    box.disabled = !ticks.length;
    box.checked = ticks.length > 0 && ticks.every(Boolean);
    box.indeterminate = !box.checked && ticks.some(Boolean);
  }
  for (const entry of $$("[data-enter]")) {
    const answer = answerOfEye(`grade ${entry.dataset.enter}`);
    entry.value = answer === entry.dataset.overruled ? "" : answer; // by a later entry
  }
  press($$("[data-choose]"), ({ dataset, value }) => answerOfEye(`grade ${dataset.choose}`) === value);
  for (const button of $$("#tools button, #kind")) button.disabled = !chartShown();
  const left = lesions.filter(isLeft).length;
  $("#left").textContent = lesions.some((lesion) => !lesion.isOwn) ? `${left} lesion${left === 1 ? "" : "s"} left` : "";
  $("#side").value = answerOfEye("side");
  $("#use").disabled = isJoined();
  $("#use").value = (!isJoined() && uses().find((use) => answerOf(view.photographs[0], use))) || "";
  $("#undo").disabled = !done.length;
  $("#redo").disabled = !undone.length;
  drawKeeping();
}

function pickTool(name, hint = "") {
  tool = $("#stage").dataset.tool = name;
  viewer.onStroke = { draw: outline, disc: measureDisc }[tool];
  press($$("#tools button"), (button) => button.dataset.tool === tool);
  $("#sketch").setAttribute("points", "");
  $("#hint").textContent = hint + $(`#tools [data-tool="${tool}"]`).dataset.hint;
}

// What is put on a mosaic belongs to the photograph in use that shows the spot most centrally.
function ownerOf(point) {
  return fieldsShown()
    .filter((field) => contains(field.outline, point) && !uses().some((use) => answerOf(field.photograph, use)))
    .sort((a, b) => distance(centerOf(a.outline), point) - distance(centerOf(b.outline), point))[0];
}

const isTiny = (points) => Math.hypot(...boxOf(points).slice(2)) * $("#stage").getScreenCTM().a < LEAST_STROKE;

function outline(points, isDone) {
  $("#sketch").setAttribute("points", points.join(" "));
  if (!isDone || !points.length) return;
  const field = [centerOf(points), ...points].map(ownerOf).find(Boolean);
  if (!field || isTiny(points) || !encloses(points)) return pickTool(tool, "That enclosed no retina. ");
  const { kind, trait } = $("#kind").selectedOptions[0].dataset;
  const subject = `drawn ${Date.now()}${Math.random().toString().slice(2, 6)}`;
  $(`#legend [value="${kind}"]`).checked = true;
  pickTool(tool);
  say([about(field.photograph, subject, "accepted", { kind, trait, outline: points, warp: field.warp })]);
}

function measureDisc(points, isDone) {
  const edges = [points[0], points.at(-1)];
  $("#sketch").setAttribute("points", isDone ? "" : edges.join(" "));
  if (isDone && points.length) place("disc", centerOf(edges), !isTiny(edges) && edges);
}

function place(name, point, edges) {
  const field = ownerOf(point);
  if (!field) return pickTool(tool, "That is outside the photograph. ");
  $('#legend [value="landmarks"]').checked = true;
  pickTool("select");
  const size = edges ? placing(chartShown(), field, "diameter", edges) : [];
  say([...placing(chartShown(), field, name, [point]), ...size]);
}

// Goes round, from the selected lesion, to the next one that is wanted.
function goOn(direction, isWanted = () => true) {
  const turned = [...lesions.slice(selected), ...lesions.slice(0, selected)];
  const order = direction > 0 ? turned : [...turned].reverse().sort((a, b) => (a.number === selected) - (b.number === selected));
  const next = order.find((lesion) => viewOf(lesion) && isWanted(lesion));
  if (next) zoomTo(next);
  return next;
}

function decideSelected(verdict) {
  if (!selected) return;
  say(deciding(lesions[selected - 1], verdict));
  if (verdict === "undecided" || goOn(1, isLeft)) return;
  selected = 0;
  viewer.look(viewer.home);
  draw();
}

// Undoes or redoes. If that changes one lesion, the grader is taken back to it.
function step(from, to) {
  if (!from.length) return;
  const before = lesions;
  to.push(apply(from.pop()));
  const changed = lesions.filter((lesion, index) => before[index] && lesion.verdict !== before[index].verdict);
  if (changed.length === 1 && viewOf(changed[0]) && !changed[0].isOwn) zoomTo(changed[0]);
  drawTools();
}

function finish() {
  say([...leaving(lesions), ...aboutEye("finished", "yes")]);
}

function setReviewing(isOn) {
  document.body.classList.toggle("reviewing", isOn);
  $("#review").hidden = !isOn;
  press($$("#reviewing"), () => isOn);
  gather();
  selected = (isOn && listLesions().find((lesion) => isLeft(lesion) && viewOf(lesion))?.number) || 0;
  pickTool("select");
  draw();
}

const KEYS = {
  a: () => decideSelected("accepted"),
  r: () => decideSelected("rejected"),
  u: () => decideSelected("undecided"),
  arrowright: () => goOn(1),
  arrowleft: () => goOn(-1),
  escape: () => pickTool("select"),
  "ctrl z": () => step(done, undone),
  "ctrl shift z": () => step(undone, done),
  "ctrl y": () => step(undone, done),
  "ctrl enter": () => $("#finish").click(),
};

document.onkeydown = (event) => {
  const held = event.ctrlKey || event.metaKey ? (event.shiftKey ? "ctrl shift " : "ctrl ") : "";
  const action = KEYS[held + event.key.toLowerCase()];
  if (!action || event.altKey || $("#review").hidden || event.target.id === "grader") return;
  event.preventDefault(); // In a list of grades, A would choose "absent".
  if (!event.repeat) action();
};

viewer.onClick = (point, target) => {
  if (tool === "disc" || tool === "fovea") return place(tool, point);
  selected = +target.closest("[data-number]")?.dataset.number || 0;
  draw();
  scrollToSelected();
};

$("#cards").onclick = ({ target }) => {
  const lesion = lesions[target.closest("li")?.dataset.number - 1];
  if (lesion && target.dataset.verdict) say(deciding(lesion, target.dataset.verdict));
  else if (lesion) zoomTo(lesion);
};

$("#kinds").onclick = ({ target, detail }) => {
  if (!target.dataset.all || detail > 1) return;
  const [batch] = batchOf(target.closest("[data-kind]").dataset.kind);
  say(batch.flatMap((lesion) => deciding(lesion, target.dataset.all)));
};

$("#kinds").onchange = ({ target: { value, checked } }) => say([
  ...(checked ? leaving(lesions.filter((lesion) => lesion.kind === value)) : []),
  ...fieldsShown().map((field) => about(field.photograph, `complete ${value}`, checked ? "yes" : "")),
]);

$("#findings").onchange = ({ target }) => say(aboutEye(`grade ${target.dataset.enter}`, target.value));
$("#side").onchange = ({ target }) => say(aboutEye("side", target.value));
$("#use").onchange = ({ target }) =>
  say(uses().map((use) => about(view.photographs[0], use, use === target.value ? "yes" : "")));
for (const button of $$("#tools button")) button.onclick = () => pickTool(button.dataset.tool);
$("#kind").onchange = () => pickTool("draw");
$("#undo").onclick = () => step(done, undone);
$("#redo").onclick = () => step(undone, done);
