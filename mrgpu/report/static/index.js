// The list of eyes. Only one screenful of rows is ever in the document.
const ROWS_SHOWN = 100;
const GRADES = ["hemorrhages", "macular_whitening", "orange_vessels", "white_vessels"];
const TEXT_COLUMNS = ["name", "eye", "visit"];
const FILTERS = {
  problem: (eye) => eye.note,
  reviewed: (eye) => eye.reviewed,
  unreviewed: (eye) => !eye.reviewed,
};

const pages = new Set(data.pages);
const results = Object.keys(data.results);
const collator = new Intl.Collator(undefined, { numeric: true });
const eyes = data.rows.map((row) => {
  const eye = {};
  data.fields.forEach((field, i) => (eye[field] = row[i]));
  eye.text = [eye.name, eye.visit, eye.key, ...eye.paths].join("\n").toLowerCase();
  eye.rank = results.indexOf(eye.result);
  return eye;
});
eyes.sort((a, b) => a.rank - b.rank || b.score - a.score);
eyes.forEach((eye, place) => (eye.suspicion = -place));

// Kept in the history, so that Back from an eye returns to the same place in the list.
const state = history.state ?? {
  result: "", search: "", filter: "", column: "result", descending: true, first: 0,
};

function sortValue(eye, column) {
  if (column === "result") return eye.suspicion;
  return (GRADES.includes(column) ? eye[column]?.[1] : eye[column]) ?? "";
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

function matches(eye, words) {
  const filter = FILTERS[state.filter] ?? (() => eye.signs.toLowerCase().includes(state.filter));
  return (!state.result || eye.result === state.result) &&
    filter(eye) && words.every((word) => eye.text.includes(word));
}

function gradeCell([category, value, measurement]) {
  const grade = value === null ? html("i", { class: "unknown" }, category) : category;
  return html("td", {}, grade, html("small", {}, measurement));
}

function row(eye) {
  const name = pages.has(eye.key)
    ? [html("a", { href: `report/${eye.key}.html` }, eye.name)]
    : [eye.name, html("small", {}, `No page yet. Key: ${eye.key}`)];
  const graded = eye.hemorrhages !== null;
  return html("tr", {},
    html("td", { title: eye.paths.join("\n") }, ...name),
    html("td", {}, eye.eye),
    html("td", {}, eye.visit),
    html("td", {},
      html("span", { class: `result ${eye.result}` }, data.results[eye.result]),
      html("small", {}, eye.signs),
      graded && html("small", {}, eye.note)),
    ...(graded
      ? [html("td", {}, eye.score?.toFixed(2)), ...GRADES.map((grade) => gradeCell(eye[grade]))]
      : [html("td", { colspan: GRADES.length + 1 }, `Not graded: ${eye.note}`)]),
    html("td", {}, eye.reviewed ? "yes" : "no"));
}

function show(changes) {
  Object.assign(state, changes);
  const words = state.search.toLowerCase().split(/\s+/);
  const found = eyes.filter((eye) => matches(eye, words));
  if (state.first >= found.length) state.first = 0;
  const shown = found.slice(state.first, state.first + ROWS_SHOWN);
  const [from, to, of] = [state.first + 1, state.first + shown.length, found.length]
    .map((number) => number.toLocaleString("en"));
  $("#eyes tbody").replaceChildren(...shown.map(row));
  $("#shown").textContent = found.length ? `${from} to ${to} of ${of}` : "No eye matches";
  $("#previous").disabled = state.first === 0;
  $("#next").disabled = state.first + ROWS_SHOWN >= found.length;
  press($$("#summary button"), (button) => button.dataset.result === state.result);
  for (const heading of $$("#eyes th")) {
    const order = state.descending ? "descending" : "ascending";
    heading.setAttribute("aria-sort", heading.dataset.column === state.column ? order : "none");
  }
  history.replaceState(state, "");
}

for (const name of ["search", "filter"]) {
  $(`#${name}`).value = state[name];
  $(`#${name}`).oninput = (event) => show({ [name]: event.target.value, first: 0 });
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
sortEyes();
show();
