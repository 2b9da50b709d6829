// The lesions and landmarks of an eye, as the model had them and as the grader's decisions leave them.
const fieldOf = (number) => data.charts.flatMap((chart) => chart.fields).find((field) => field.photograph === number);

function verdictOf(sightings) {
  const answers = sightings.map(({ number, subject }) => answerOf(number, subject));
  return ["accepted", "rejected"].find((verdict) => answers.includes(verdict)) ?? "undecided";
}

// Those that the grader accepted under another model, then those drawn, in order of time.
function ownLesions() {
  const found = new Set(data.charts.flatMap((chart) => chart.lesions)
    .flatMap((lesion) => lesion.sightings.map(({ number, subject }) => keyOf(about(number, subject)))));
  return [...said.values()]
    .filter((each) => each.kind && each.answer && !found.has(keyOf(each)))
    .sort((a, b) => a.subject.replace("lesion", "").localeCompare(b.subject.replace("lesion", "")))
    .flatMap((each) => {
      const number = data.photographs.findIndex(({ digest }) => digest === each.photograph);
      const chart = data.charts.findIndex(({ fields }) => fields.includes(fieldOf(number)));
      const name = $(`#kind [data-kind="${each.kind}"][data-trait="${each.trait}"]`)?.textContent ?? each.kind;
      const saved = data.charts[chart]?.own[keyOf(each)];
      return chart < 0 ? [] : [{ holes: [], ...each, name, chart, saved, isOwn: true, sightings: [{ ...each, number }] }];
    });
}

// The model's come first, so that no decision changes a number.
function listLesions() {
  const found = data.charts.flatMap(({ lesions }, chart) => lesions.map((lesion) => ({ ...lesion, chart })));
  return [...found, ...ownLesions()].map((lesion, index) => {
    const verdict = verdictOf(lesion.sightings);
    // The run knows more reasons not to count a lesion, but only for the verdict that it has.
    const reason = verdict === lesion.saved?.verdict ? lesion.saved.reason
      : { accepted: "", rejected: "rejected", undecided: lesion.doubt }[verdict];
    const photographs = lesion.sightings.map(({ number }) => number);
    return { ...lesion, number: index + 1, verdict, reason, photographs, facts: lesion.saved?.facts ?? [] };
  });
}

const isLeft = (lesion) => lesion.verdict === "undecided" && !lesion.reason;

function deciding(lesion, verdict) {
  if (lesion.verdict === verdict || (lesion.isOwn && verdict === "undecided")) return [];
  return lesion.sightings.map(({ number, subject, ...shape }) => about(number, subject, verdict, shape));
}

// Records which lesions the grader had before them, so that a later model's further ones do not count.
function leaving(lesions) {
  return lesions.filter((lesion) => lesion.verdict === "undecided" && !(lesion.doubt && lesion.reason))
    .flatMap((lesion) => deciding({ ...lesion, verdict: "" }, "undecided"));
}

function placed(chart, name) {
  return chart.fields.map((field) => saidOf(field.photograph, name)).find((each) => each?.answer)?.outline;
}

function placing(chart, field, name, outline) {
  const others = chart.fields.filter((other) => other !== field && answerOf(other.photograph, name));
  return [
    ...others.map((other) => about(other.photograph, name, "")),
    about(field.photograph, name, "yes", { outline, warp: field.warp }),
  ];
}

function landmarksOf(chart) {
  const [disc, fovea] = ["disc", "fovea"].map((name) => placed(chart, name)?.[0] ?? chart.landmarks[name]);
  const edges = placed(chart, "diameter");
  return { disc, fovea, diameter: edges ? distance(...edges) : chart.landmarks.disc_diameter_px };
}
