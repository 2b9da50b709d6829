// A page that is a file cannot reach its run. Decisions wait in the browser's storage, until they
// are exported and the run has taken them in.
const storage = storageNamed("localStorage");
const storageKey = `mrgpu ${data.key} ${data.group}`;

function readDraft() {
  const batches = JSON.parse(storage[storageKey] ?? "[]");
  const last = batches.findLastIndex(([{ time }]) => data.taken.includes(Date.parse(time)));
  unsaved = batches.slice(last + 1);
}

function keep(batch) {
  readDraft(); // Another tab may have added to it.
  unsaved.push(batch);
  storage[storageKey] = JSON.stringify(unsaved);
}

function drawKeeping() {
  $("#pending").hidden = !unsaved.length;
  $("#export").disabled = !said.size;
}

$("#export").onclick = () => {
  readDraft();
  gather();
  $("#grader").value = $("#grader").value.trim() || (storage.mrgpuGrader ?? "");
  if ($("#grader").reportValidity()) exportDecisions($("#grader").value, [...said.values()]);
};

$("#finish").onclick = () => {
  finish();
  $("#export").click();
};

$("#discard").onclick = () => {
  if (!confirm("Discard your changes to this eye?")) return;
  delete storage[storageKey];
  unsaved = [];
  done.length = undone.length = 0;
  setReviewing(true);
};

$("#grader").oninput = () => (storage.mrgpuGrader = $("#grader").value.trim());
$("#grader").value = storage.mrgpuGrader ?? "";
$("#reviewing").onclick = () => setReviewing($("#review").hidden);
if (!storage.getItem) onbeforeunload = (event) => unsaved.length && event.preventDefault();
onstorage = () => {
  readDraft();
  gather();
  draw();
};
readDraft();
setReviewing(unsaved.length > 0);
