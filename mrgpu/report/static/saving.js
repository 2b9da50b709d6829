// Under `mrgpu review`, each batch goes to the run at once. The page then takes its grades from there.
const RETRY_MILLISECONDS = 2000;
const NO_ANSWER = "mrgpu review does not answer. This page keeps trying. If the command has stopped, " +
  "export your changes before you close the page, and run: mrgpu report FOLDER --decisions FILE";
let isBusy = false;
let isLeaving = false;
let failure = "";

async function ask(options) {
  const answer = await fetch(location.href, options).catch(() => Promise.reject(new Error(NO_ANSWER)));
  if (!answer.ok) throw Object.assign(new Error(await answer.text()), { status: answer.status });
  return answer.text();
}

function refresh(page) {
  const fresh = JSON.parse(page.querySelector("#data").textContent);
  if (fresh.group !== data.group) return unsaved.length || location.reload(); // other photographs
  data = fresh;
  const focused = document.activeElement?.id;
  for (const part of page.querySelectorAll("[data-live]")) {
    const old = document.getElementById(part.id);
    if (old && !old.isEqualNode(part)) old.replaceWith(part);
  }
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

async function synchronize() {
  if (isBusy) return;
  isBusy = true;
  try {
    do {
      while (unsaved.length) {
        await ask({ method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(unsaved[0]) });
        data.said.push(...unsaved.shift());
        failure = "";
      }
      if (isLeaving) return location.assign(`../next${location.search}&after=${data.key}`);
      refresh(new DOMParser().parseFromString(await ask(), "text/html"));
    } while (unsaved.length);
  } catch (error) {
    isLeaving = false;
    if (unsaved.length) failure = error.message;
    else $("#hint").textContent = error.message;
    if (error.status === 400) unsaved.shift(); // It was refused, and would be again.
    if (unsaved.length) setTimeout(synchronize, RETRY_MILLISECONDS);
  } finally {
    isBusy = false;
    gather();
    draw();
  }
}

function keep(batch) {
  unsaved.push(batch);
  synchronize();
}

function drawKeeping() {
  $("#saved").textContent = failure ? "" : isBusy ? "Saving…" : done.length + undone.length ? "Saved" : "";
  $("#failure").hidden = !failure;
  $("#failure span").textContent = failure;
  $("#export").hidden = !unsaved.length;
}

// An adjudicator enters a grader's answer for each grade in dispute, one by one or all at once.
const openDisputes = () => (data.disputed ?? []).filter((name) => !answerOfEye(`grade ${name}`));

function follow({ said: theirs, grades, blind }) {
  const cleared = [...said.values()].filter((each) => each.answer).map((each) => ({ ...each, answer: "" }));
  const entered = Object.entries(grades).flatMap(([name, answer]) => aboutEye(`grade ${name}`, answer, { blind }));
  say([...cleared, ...theirs, ...entered]);
}

$("#findings").onclick = ({ target: { dataset, value }, detail }) => {
  if (dataset.choose) say(aboutEye(`grade ${dataset.choose}`, value));
  if ("follow" in dataset && detail < 2) follow(data.graders[dataset.follow]);
};

$("#finish").onclick = ({ detail }) => {
  // The second half of a double click could land on the next eye.
  if (detail > 1 || isLeaving) return;
  if (openDisputes().length) return pickTool(tool, "Choose an answer for each grade in dispute. ");
  isLeaving = true;
  finish();
};

$("#export").onclick = () => exportDecisions(data.grader, unsaved.flat());
onbeforeunload = (event) => unsaved.length && event.preventDefault();
onfocus = synchronize; // Another tab may have changed this eye.
setReviewing(true);
