// What the grader has said: the latest decision on each subject, as in mrgpu/review/decision.py.
// Each action is one batch of decisions, which waits in `unsaved` until the run has it.
// saving.js or draft.js defines `keep(batch)`.
const keyOf = ({ photograph, subject }) => `${photograph} ${subject}`;
const undone = [];
const done = [];
let unsaved = [];
let said = new Map();

function gather() {
  said = new Map([...data.said, ...unsaved.flat()].map((each) => [keyOf(each), each]));
}

function about(number, subject, answer, more = {}) {
  const { digest, path } = data.photographs[number];
  return { ...more, photograph: digest, path, subject, answer };
}

function aboutEye(subject, answer, more) {
  return data.photographs.flatMap(({ digest }, number) => (digest ? [about(number, subject, answer, more)] : []));
}

const saidOf = (number, subject) => said.get(keyOf(about(number, subject)));
const answerOf = (number, subject) => saidOf(number, subject)?.answer ?? "";
const answerOfEye = (subject) => data.photographs.map((_, number) => answerOf(number, subject)).find(Boolean) ?? "";

// Returns the decisions that would take these back. "undecided" after no answer changed nothing.
function apply(decisions) {
  const before = decisions
    .filter((each) => each.answer !== "undecided" || said.get(keyOf(each))?.answer)
    .map((each) => said.get(keyOf(each)) ?? { ...each, answer: "" });
  // Always later than what it builds on, even if this clock is behind.
  const latest = [...said.values()].reduce((time, each) => Math.max(time, Date.parse(each.time) + 1), Date.now());
  const stamp = { time: new Date(latest).toISOString(), eye: data.key, group: data.group };
  keep(decisions.map((each) => ({ grader: "", ...each, ...stamp })));
  gather();
  draw();
  return before;
}

function say(decisions) {
  if (!decisions.length) return;
  undone.length = 0;
  done.push(apply(decisions));
  drawTools();
}

function exportDecisions(grader, decisions) {
  const content = { format: data.format, decisions: decisions.map((each) => ({ ...each, grader })) };
  const file = new Blob([JSON.stringify(content)]);
  html("a", { href: URL.createObjectURL(file), download: `decisions-${data.key}.json` }).click();
}
