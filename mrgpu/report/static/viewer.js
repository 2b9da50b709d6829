// Zooms and pans an SVG element. `onClick(point, target)` hears of clicks, and `onLook(box)` of moves.
// While `onStroke(points, isDone)` is set, dragging draws and does not pan.
class Viewer {
  static CLICK_PIXELS = 4;
  static MAX_ZOOM = 60;

  constructor(stage, home) {
    this.stage = stage;
    this.box = this.home = home;
    stage.onwheel = (event) => {
      event.preventDefault();
      // A trackpad sends many small steps, and a wheel a few large ones. A pinch sets ctrlKey.
      const pixels = event.deltaY * (event.deltaMode ? 33 : event.ctrlKey ? 5 : 1);
      this.zoom(1.25 ** -Math.max(-1, Math.min(1, pixels / 100)), this.pointOf(event));
    };
    stage.onpointerdown = (event) => event.button === 0 && this.drag(event);
    new ResizeObserver(() => this.look(this.box)).observe(stage);
  }

  look(box) {
    this.box = box;
    this.stage.setAttribute("viewBox", box.join(" "));
    // Labels and marks are sized by this, so that they do not grow with the zoom.
    this.stage.style.setProperty("--pixel", `${1 / this.stage.getScreenCTM().a}px`);
    this.stage.style.setProperty("--across", `${Math.max(box[2], box[3])}px`);
    this.onLook?.(box);
  }

  zoom(factor, [x, y] = middleOf(this.box)) {
    const [left, top, width, height] = this.box;
    const widest = 1.5 * this.home[2];
    const shrink = Math.min(Math.max(width / factor, widest / Viewer.MAX_ZOOM), widest) / width;
    this.look([x + (left - x) * shrink, y + (top - y) * shrink, width * shrink, height * shrink]);
  }

  pointOf({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.stage.getScreenCTM().inverse());
    return [x, y].map((value) => Math.round(10 * value) / 10);
  }

  drag(down) {
    const { stage } = this;
    const points = [this.pointOf(down)];
    const isStroke = Boolean(this.onStroke);
    let moved = false;
    stage.setPointerCapture(down.pointerId);
    stage.onpointermove = (event) => {
      moved ||= distance([event.clientX, event.clientY], [down.clientX, down.clientY]) > Viewer.CLICK_PIXELS;
      const [x, y] = this.pointOf(event);
      if (isStroke) {
        points.push([x, y]);
        this.onStroke?.(points, false);
      } else if (moved) {
        const [left, top, width, height] = this.box;
        this.look([left + points[0][0] - x, top + points[0][1] - y, width, height]);
      }
    };
    stage.onpointerup = stage.onpointercancel = (event) => {
      stage.onpointermove = stage.onpointerup = stage.onpointercancel = null;
      const released = event.type === "pointerup";
      this.onStroke?.(isStroke && moved && released ? points : [], true);
      if (!moved && released) this.onClick(points[0], down.target);
    };
  }
}

// The review server draws a picture only when it is needed.
function load(image, more = "") {
  const address = image.dataset.href + more;
  if (image.dataset.href && image.getAttribute("href") !== address) image.setAttribute("href", address);
}
