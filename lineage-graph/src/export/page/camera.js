// Pan and zoom, by mouse, touch and keyboard.

const MIN_SCALE = 0.08;
const MAX_SCALE = 2.5;
const READABLE_SCALE = 0.62;
const ZOOM_STEP = 1.25;
const FIT_MARGIN = { x: 36, y: 52 };
/** A press that moves less than this is a click. */
const DRAG_THRESHOLD = 4;

class Camera {
  x = 0;
  y = 0;
  scale = 1;

  constructor(canvas, world) {
    Object.assign(this, { canvas, world });
    this.listenForDrags();
    canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    canvas.addEventListener("focusin", ({ target }) => target.matches(":focus-visible") && this.show(target));
  }

  panBy(dx, dy) {
    this.x += dx;
    this.y += dy;
    this.world.style.transform = `translate(${this.x}px, ${this.y}px) scale(${this.scale})`;
  }

  /** Zooms about a point of the window, or else about the middle of the canvas. */
  zoomBy(factor, about) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    const [x, y] = about ? [about.clientX - left, about.clientY - top] : [width / 2, height / 2];
    const change = clamp(this.scale * factor, MIN_SCALE, MAX_SCALE) / this.scale;
    this.scale *= change;
    this.panBy((x - this.x) * (1 - change), (y - this.y) * (1 - change));
  }

  scaleToFit({ width, height }) {
    const across = (this.canvas.clientWidth - 2 * FIT_MARGIN.x) / width;
    return clamp(Math.min(across, (this.canvas.clientHeight - 2 * FIT_MARGIN.y) / height), MIN_SCALE, 1.1);
  }

  /** Shows the whole scene or, if `focus` would then be too small to read, as much as fits around it. */
  fit(scene, focus) {
    this.scale = Math.max(this.scaleToFit(scene), focus ? READABLE_SCALE : 0);
    const place = (room, size, axis) => {
      const [spare, margin] = [room - size * this.scale, FIT_MARGIN[axis]];
      if (!focus || spare >= 2 * margin) return spare / 2;
      return clamp(room / 2 - focus[axis] * this.scale, spare - margin, margin);
    };
    this.x = place(this.canvas.clientWidth, scene.width, "x");
    this.y = place(this.canvas.clientHeight, scene.height, "y");
    this.panBy(0, 0);
  }

  /** Pans just far enough to bring an element into view. */
  show(target) {
    const [inner, outer] = [target.getBoundingClientRect(), this.canvas.getBoundingClientRect()];
    const gap = (start, end) => Math.max(0, outer[start] - inner[start]) + Math.min(0, outer[end] - inner[end]);
    this.panBy(gap("left", "right"), gap("top", "bottom"));
  }

  onWheel(event) {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 20;
    // A pinch on a touchpad arrives as small turns of the wheel with Ctrl held.
    const speed = event.ctrlKey ? 0.01 : 0.002;
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.panBy(-event.deltaX * unit, 0);
    else this.zoomBy(Math.exp(clamp(-event.deltaY * unit * speed, -0.4, 0.4)), event);
  }

  listenForDrags() {
    const pointers = new Map();
    const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    let hasDragged = false;
    this.canvas.addEventListener("pointerdown", (event) => {
      if (event.button === 0) pointers.set(event.pointerId, event);
      hasDragged = false;
    });
    addEventListener("pointermove", (event) => {
      const last = pointers.get(event.pointerId);
      if (!last || (!hasDragged && distance(last, event) < DRAG_THRESHOLD)) return;
      hasDragged = true;
      const other = [...pointers.values()].find((pointer) => pointer !== last);
      if (other) this.zoomBy(distance(event, other) / (distance(last, other) || 1), other);
      else this.panBy(event.clientX - last.clientX, event.clientY - last.clientY);
      pointers.set(event.pointerId, event);
    });
    for (const type of ["pointerup", "pointercancel"]) {
      addEventListener(type, (event) => pointers.delete(event.pointerId));
    }
    // The click that ends a drag selects nothing. A click from the keyboard has no `detail`.
    const swallowClick = (event) => hasDragged && event.detail > 0 && event.stopImmediatePropagation();
    this.canvas.addEventListener("click", swallowClick, { capture: true });
  }
}

function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}
