// What part of the slide is in view, and moving it by mouse, touch or glide.
// The slide's positions are level-0 pixels; `scale` is screen (CSS) pixels to one of those.

const GLIDE = 220;
const MAX_SCALE = 8;

export class Camera {
  constructor(surface, onMove) {
    Object.assign(this, { surface, onMove, x: 0, y: 0, scale: 1, frame: [0, 0, 1, 1], goal: null, isHome: true });
    this.listen();
  }

  get width() { return this.surface.clientWidth; }

  get height() { return this.surface.clientHeight; }

  get home() {
    const [left, top, width, height] = this.frame;
    const scale = Math.min(MAX_SCALE, 0.96 * Math.min(this.width / width, this.height / height));
    return { x: left + width / 2, y: top + height / 2, scale };
  }

  /** The view's left, top, right and bottom on the slide. */
  get bounds() { return [...this.toSlide(0, 0), ...this.toSlide(this.width, this.height)]; }

  toSlide(x, y) { return [this.x + (x - this.width / 2) / this.scale, this.y + (y - this.height / 2) / this.scale]; }

  /** Map the slide's rectangle to whole pixels of a canvas, so that neighbours leave no seam. */
  projection() {
    const [left, top] = this.bounds, scale = this.scale * devicePixelRatio;
    return (x, y, width, height) => {
      const across = Math.round((x - left) * scale), down = Math.round((y - top) * scale);
      return [across, down, Math.round((x + width - left) * scale) - across, Math.round((y + height - top) * scale) - down];
    };
  }

  limited({ x = this.x, y = this.y, scale = this.scale }) {
    const [left, top, width, height] = this.frame;
    return { x: clamp(x, left, left + width), y: clamp(y, top, top + height), scale: clamp(scale, this.home.scale / 2, MAX_SCALE) };
  }

  jump(view) {
    Object.assign(this, this.limited(view), { goal: null, isHome: false });
    this.onMove();
  }

  fit(frame = this.frame) {
    this.frame = frame;
    this.jump(this.home);
    this.isHome = true;
  }

  glide(view) {
    const goal = (this.goal = this.limited(view)), { x, y, scale } = this, began = performance.now();
    const advance = () => {
      if (this.goal !== goal) return;
      const time = Math.min(1, (performance.now() - began) / GLIDE), share = 1 - (1 - time) ** 3;
      // Blending the view's width, not its scale, keeps the point that is zoomed on still.
      this.jump({ x: x + (goal.x - x) * share, y: y + (goal.y - y) * share, scale: 1 / ((1 - share) / scale + share / goal.scale) });
      if (time < 1) {
        this.goal = goal;
        requestAnimationFrame(advance);
      }
    };
    requestAnimationFrame(advance);
  }

  /** The view after zooming about a point of the screen. */
  zoomed(factor, across = this.width / 2, down = this.height / 2) {
    const [x, y] = this.toSlide(across, down), { scale } = this.limited({ scale: (this.goal ?? this).scale * factor });
    return { x: x - (across - this.width / 2) / scale, y: y - (down - this.height / 2) / scale, scale };
  }

  shifted(across, down) { return { x: this.x + across / this.scale, y: this.y + down / this.scale }; }

  listen() {
    const { surface } = this, pointers = new Map();
    surface.addEventListener("wheel", (event) => {
      event.preventDefault();
      // A trackpad's pinch arrives as a small turn of the wheel with Ctrl.
      const turn = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 5 : 1);
      this.jump(this.zoomed(Math.exp(-clamp(turn, -300, 300) / 400), event.offsetX, event.offsetY));
    }, { passive: false });
    surface.ondblclick = (event) => this.glide(this.zoomed(event.shiftKey ? 0.5 : 2, event.offsetX, event.offsetY));
    surface.onpointerdown = (event) => {
      if (event.button) return;
      surface.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    };
    surface.onpointerup = surface.onpointercancel = (event) => pointers.delete(event.pointerId);
    surface.onpointermove = (event) => {
      const before = pointers.get(event.pointerId), now = [event.offsetX, event.offsetY];
      if (!before) return;
      pointers.set(event.pointerId, now);
      const other = [...pointers.values()].find((point) => point !== now);
      const apart = ([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
      this.jump(other ? this.zoomed(apart(now) / apart(before), ...other) : this.shifted(before[0] - now[0], before[1] - now[1]));
    };
  }
}

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
