// Zooms and pans an SVG element. `onClick(point, target)` hears of clicks. While `onStroke(points,
// isDone)` is set, dragging draws and does not pan.
class Viewer {
  static CLICK_PIXELS = 4;
  static MAX_ZOOM = 60;

  constructor(stage) {
    this.stage = stage;
    stage.onwheel = (event) => {
      event.preventDefault();
      this.zoom(event.deltaY < 0 ? 1.25 : 0.8, this.pointOf(event));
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
    let moved = false;
    stage.setPointerCapture(down.pointerId);
    stage.onpointermove = (event) => {
      moved ||= distance([event.clientX, event.clientY], [down.clientX, down.clientY]) > Viewer.CLICK_PIXELS;
      const [x, y] = this.pointOf(event);
      if (this.onStroke) {
        points.push([x, y]);
        this.onStroke(points, false);
      } else if (moved) {
        const [left, top, width, height] = this.box;
        this.look([left + points[0][0] - x, top + points[0][1] - y, width, height]);
      }
    };
    stage.onpointerup = stage.onpointercancel = (event) => {
      stage.onpointermove = stage.onpointerup = stage.onpointercancel = null;
      const released = event.type === "pointerup";
      if (this.onStroke) this.onStroke(moved && released ? points : [], true);
      else if (!moved && released) this.onClick(points[0], down.target);
    };
  }
}
