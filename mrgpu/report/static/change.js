// Two visits side by side, which zoom and move together.
function changeMark({ kind, status, outline }) {
  const [x, y, width, height] = around(outline, 0.02 * visitBox[2]);
  const shapes = {
    new: `M${x} ${y}h${width}v${height}h${-width}Z`,
    resolved: `M${x} ${y + height / 2}a1 1 0 0 0 ${width} 0a1 1 0 0 0 ${-width} 0`,
  };
  const d = pathOf(outline) + (shapes[status] ?? "");
  return svg("g", { class: `lesion ${kind} ${status === "not_compared" ? "left-out" : ""}` },
    svg("path", { class: "casing", d }), svg("path", { d }), svg("title", {}, status.replace("_", " ")));
}

const visitBox = $("#visits svg")?.getAttribute("viewBox").split(" ").map(Number);
const visits = $$("#visits svg").map((stage) => new Viewer(stage, visitBox));
visits.forEach((own, visit) => {
  const other = visits[1 - visit];
  own.stage.append(...JSON.parse($("#changes").textContent).filter(({ at }) => at[visit]).map(changeMark));
  own.onLook = (box) => other.box === box || other.look(box);
  own.onClick = () => own.look(visitBox);
  new IntersectionObserver(([seen]) => seen.isIntersecting && load(own.stage.firstElementChild)).observe(own.stage);
});
