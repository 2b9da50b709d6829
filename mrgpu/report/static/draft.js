// The grader's decisions, as a review for each photograph: see mrgpu/report/review.py. Those that
// the run has not taken in yet wait in the browser's storage, so a reload loses nothing.
const fields = data.charts.flatMap((chart) => chart.fields);
const fieldOf = (photograph) => fields.find((field) => field.photograph === photograph);
const storageKey = ({ review }) =>
  JSON.stringify([location.pathname, review.fingerprint, review.warp]);
const timeOf = (review) => Date.parse(review.changed);
const isPending = (field) => timeOf(field.review) > timeOf(field.applied);

// A browser that is set to keep no site data refuses its storage. Exporting still works there.
let storage = {};
try {
  storage = localStorage;
} catch {
  onbeforeunload = (event) => fields.some(isPending) && event.preventDefault();
}

function loadDrafts() {
  for (const field of fields) {
    // Two copies of one file share a review.
    const twin = fields.find((other) => other.review.fingerprint === field.review.fingerprint);
    field.applied ??= structuredClone(field.review);
    const draft = JSON.parse(storage[storageKey(field)] ?? null);
    const own = draft && timeOf(draft) > timeOf(field.applied) ? draft : structuredClone(field.applied);
    if (own !== draft) delete storage[storageKey(field)];
    field.review = twin === field ? own : twin.review;
  }
}

function discardDrafts() {
  for (const field of fields) delete storage[storageKey(field)];
  loadDrafts();
}

function edit(field, changes) {
  // Always later than the review that it builds on, even if this clock is behind.
  const changed = new Date(Math.max(Date.now(), timeOf(field.review) + 1)).toISOString();
  Object.assign(field.review, changes, { changed, grader: $("#grader").value.trim() });
  storage[storageKey(field)] = JSON.stringify(field.review);
}

function verdictOf(lesion) {
  if (lesion.mark) return "added";
  const said = (verdict) => lesion.sightings
    .some(([photograph, index]) => fieldOf(photograph).review[verdict].includes(index));
  return ["accepted", "rejected"].find(said) ?? "undecided";
}

function decide(lesion, verdict) {
  if (lesion.mark) {
    const { field, mark } = lesion;
    if (verdict === "rejected") edit(field, { added: field.review.added.filter((m) => m !== mark) });
    return;
  }
  for (const [photograph, index] of lesion.sightings) {
    const field = fieldOf(photograph);
    for (const list of ["accepted", "rejected"]) {
      edit(field, { [list]: toggled(field.review[list], index, list === verdict) });
    }
  }
}

function toggled(list, item, isIn) {
  return list.filter((other) => other !== item).concat(isIn ? [item] : []);
}

function moveLandmark(chart, owner, name, point) {
  for (const field of chart.fields) if (field.review[name]) edit(field, { [name]: null });
  edit(owner, { [name]: point });
}

function landmarkOf(chart, name) {
  const moved = chart.fields.map((field) => field.review).filter((review) => review[name]);
  return moved.sort((a, b) => timeOf(b) - timeOf(a))[0]?.[name] ?? chart.landmarks[name];
}

function exportDecisions() {
  const reviews = [...new Set(fields.map((field) => field.review))].filter(timeOf);
  const file = new Blob([JSON.stringify({ format: data.format, reviews })]);
  html("a", { href: URL.createObjectURL(file), download: `decisions-${data.key}.json` }).click();
}
