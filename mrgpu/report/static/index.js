// The list of eyes, or of photographs to retake. Only one screenful of rows is in the document.
const ROWS_SHOWN = 100;
const ROWS_PRINTED = 5000;
const TEXT_COLUMNS = ["name", "eye", "visit", "reviewed", "state", "others"];
const FILTERS = {
  "": () => true,
  problem: (eye) => eye.note || eye.retakes.length,
  reviewed: (eye) => eye.reviewed === "yes",
  unreviewed: (eye) => eye.reviewed === "no",
};

const columns = $$("#eyes th").map((heading) => heading.dataset.column);
const pages = data.pages && new Set(data.pages);
const results = Object.keys(data.names.result);
const collator = new Intl.Collator(undefined, { numeric: true });
const plain = (text) => text.normalize().toLowerCase().replaceAll("\\", "/").replace(/\s+/g, " ").trim();
const eyes = data.rows.map((row) => {
  const eye = {};
  data.fields.forEach((field, i) => (eye[field] = row[i]));
  eye.rank = results.indexOf(eye.result);
  return eye;
});
eyes.sort((a, b) => a.rank - b.rank || b.score - a.score || 0);
eyes.forEach((eye, place) => (eye.suspicion = -place));

// Kept for this tab, so that coming back from an eye returns to the same place in the list.
const storage = storageNamed("sessionStorage");
const storageKey = `mrgpu ${location.pathname.replace(/index\.html$/, "")} ${columns}`;
const state = JSON.parse(storage[storageKey] ?? null) ?? history.state ?? {
  result: "", search: "", filter: "", column: "result", descending: true, first: 0,
};

function sortValue(eye, column) {
  if (column === "result") return eye.suspicion;
  return (Array.isArray(eye[column]) ? eye[column][1] : eye[column]) ?? "";
}

function sortEyes() {
  const compare = TEXT_COLUMNS.includes(state.column) ? collator.compare : (a, b) => a - b;
  const direction = state.descending ? -1 : 1;
  for (const eye of eyes) eye.value = sortValue(eye, state.column);
  // What is unknown goes last in both directions: it is not a low value.
  eyes.sort((a, b) =>
    (a.value === "") - (b.value === "") ||
    direction * compare(a.value, b.value) ||
    b.suspicion - a.suspicion);
}

// A whole patient or visit matches that alone. Otherwise the words must stand together in one name,
// and a number must be whole: "day 3" is not "day 30".
function searching(typed) {
  const text = plain(typed);
  if (!text) return () => true;
  for (const eye of eyes) eye.texts ??= [eye.name, eye.visit, `${eye.name} ${eye.visit}`, ...eye.paths].map(plain);
  const isNamed = (eye) => eye.texts.slice(0, 3).includes(text) || eye.key === text;
  if (eyes.some(isNamed)) return isNamed;
  const escaped = text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  const pattern = new RegExp(escaped.replace(/^\d/, "(?<!\\d)$&").replace(/\d$/, "$&(?!\\d)"));
  return (eye) => eye.texts.some((each, index) => index !== 2 && pattern.test(each));
}

function matching() {
  const { result, filter, search } = state;
  const isKept = FILTERS[filter] ?? ((eye) => [eye.result, eye.reviewed, ...(eye.found ?? [])].includes(filter));
  const isFound = searching(search);
  const found = eyes.filter((eye) => isKept(eye) && isFound(eye));
  if (result === "retakes") return found.flatMap((eye) => eye.retakes.map((retake) => [eye, ...retake]));
  return found.filter((eye) => !result || (eye.state ?? eye.result) === result);
}

const badge = (result) => html("span", { class: `result ${result}` }, data.names.result[result]);

function nameOf(eye) {
  if (pages && !pages.has(eye.key)) return [eye.name, html("small", { class: "controls" }, `No page yet. Key: ${eye.key}`)];
  return [html("a", { href: `report/${eye.key}.html${data.query}` }, eye.name)];
}

function cell(eye, column) {
  const value = eye[column];
  if (column === "name") return html("td", { title: eye.paths.join("\n") }, ...nameOf(eye));
  if (column === "result") return html("td", {}, badge(value), html("small", {}, eye.signs), html("small", {}, eye.note));
  if (column === "score") return html("td", {}, value?.toFixed(2));
  if (!Array.isArray(value)) return html("td", {}, `${data.names[column]?.[value] ?? value ?? ""}`);
  const [category, rank, measurement] = value;
  return html("td", {}, rank === null ? html("i", { class: "unknown" }, category) : category, html("small", {}, measurement));
}

const eyeRow = (eye) => html("tr", {}, ...columns.map((column) => cell(eye, column)));
const retakeRow = ([eye, path, status, reason]) => html("tr", {},
  ...[path, eye.name === path ? "" : eye.name, eye.eye, eye.visit].map((text) => html("td", {}, text)),
  html("td", {}, badge(status), ` ${reason}`, html("small", {}, data.names.advice[status])));

function show(changes, isPrinting = false) {
  Object.assign(state, changes);
  const found = matching();
  if (state.first >= found.length) state.first = 0;
  const first = isPrinting && found.length <= ROWS_PRINTED ? 0 : state.first;
  const shown = found.slice(first, first + (isPrinting ? ROWS_PRINTED : ROWS_SHOWN));
  const [from, to, of] = [first + 1, first + shown.length, found.length].map((number) => number.toLocaleString("en"));
  const isRetakes = state.result === "retakes";
  $("#retakes").hidden = !($("#eyes").hidden = isRetakes);
  $("#eyes tbody").replaceChildren(...(isRetakes ? [] : shown.map(eyeRow)));
  $("#retakes tbody").replaceChildren(...(isRetakes ? shown.map(retakeRow) : []));
  const searched = isPrinting && state.search ? ` that match "${state.search}"` : "";
  $("#shown").textContent = found.length ? `${from} to ${to} of ${of}${searched}` : "Nothing matches";
  $("#previous").disabled = state.first === 0;
  $("#next").disabled = state.first + ROWS_SHOWN >= found.length;
  press($$("#summary button"), (button) => button.dataset.result === state.result);
  for (const heading of $$("#eyes th")) {
    const order = state.descending ? "descending" : "ascending";
    heading.setAttribute("aria-sort", heading.dataset.column === state.column ? order : "none");
  }
  storage[storageKey] = JSON.stringify(state);
  history.replaceState(state, "");
}

for (const input of $$("#search, #filter")) {
  input.value = state[input.id];
  input.oninput = () => show({ [input.id]: input.value, first: 0 });
}
for (const button of $$("#summary button")) {
  button.onclick = () => show({ result: button.dataset.result, first: 0 });
}
for (const heading of $$("#eyes th")) {
  heading.onclick = () => {
    const { column } = heading.dataset;
    state.descending = column === state.column ? !state.descending : !TEXT_COLUMNS.includes(column);
    state.column = column;
    sortEyes();
    show({ first: 0 });
  };
}
$("#previous").onclick = () => show({ first: state.first - ROWS_SHOWN });
$("#next").onclick = () => show({ first: state.first + ROWS_SHOWN });
onbeforeprint = () => show({}, true);
onafterprint = () => show();
sortEyes();
show();
