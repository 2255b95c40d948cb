// The slide on screen: tissue, heatmap and outlines on three canvases, with a map and a scale bar.

import { Camera } from "./camera.js";
import { Heat, palette } from "./heat.js";
import { byId, element, figure, isPressed, press, request } from "./page.js";
import { lengthText, Ruler } from "./ruler.js";
import { Tissue } from "./tissue.js";

const MAP = 170, SMALLEST_MARKED = 80, POWERS = [2, 5, 10, 20, 40];
// By the usual convention, 10x is 1 micron a pixel.
const POWER_AT_ONE_MICRON = 10;

export class Stage {
  constructor(stops) {
    this.colours = palette(stops);
    this.camera = new Camera(byId("marks"), () => this.redraw());
    this.ruler = new Ruler(this.camera, () => this.redraw());
    this.clear();
    Object.assign(byId("colours"), { width: this.colours.length / 4 }).getContext("2d").putImageData(new ImageData(this.colours, this.colours.length / 4), 0, 0);
    new ResizeObserver(() => (this.camera.isHome ? this.camera.fit() : this.redraw())).observe(byId("stage"));
    for (const button of [byId("heat-toggle"), byId("outline-toggle")]) {
      button.onclick = () => {
        press(button, !isPressed(button));
        this.redraw();
      };
    }
    byId("opacity").oninput = () => {
      press(byId("heat-toggle"), true);
      this.redraw();
    };
    byId("marks").onmousemove = (event) => {
      const score = this.heat?.scoreAt(...this.camera.toSlide(event.offsetX, event.offsetY));
      byId("pointed").textContent = score === undefined ? "" : figure(score);
    };
    byId("marks").onmouseleave = () => (byId("pointed").textContent = "");
    byId("map").onpointerdown = byId("map").onpointermove = (event) => {
      if (!event.buttons) return;
      const [left, top, width, height] = this.facts.frame, map = event.target;
      map.setPointerCapture(event.pointerId);
      this.camera.jump({ x: left + (width * event.offsetX) / map.clientWidth, y: top + (height * event.offsetY) / map.clientHeight });
    };
  }

  clear(message = "") {
    Object.assign(this, { facts: null, tissue: null, heat: null, outline: null, marked: null, message });
    this.ruler.clear();
    byId("stage").ariaBusy = !message;
    this.redraw();
  }

  /** Load a slide, and show it whole. */
  async show(slide, signal) {
    const get = (path) => request(path, { slide_id: slide.slide_id }, { signal });
    const picture = async () => createImageBitmap(await (await get("thumbnail")).blob());
    const [facts, rows] = await Promise.all([get("slide").then((reply) => reply.json()), get("heat").then((reply) => reply.arrayBuffer())]);
    if (facts.layers !== slide.layers) throw new Error("A run has changed these results. Reload the page.");
    const thumbnail = facts.thumbnail && (await picture());
    signal.throwIfAborted();
    Object.assign(this, { facts, rows: new Float32Array(rows), message: facts.problem, outline: outlineOf(facts.rings) });
    this.showOutput(slide.output);
    this.tissue = new Tissue(slide.slide_id, facts, thumbnail || this.heat.silhouette(), signal, () => this.redraw());
    const zoom = (name, view) => element("button", { onclick: () => this.camera.glide(view()) }, name);
    const powers = facts.steps.length ? POWERS.map((power) => zoom(`${power}×`, () => ({ scale: (facts.mpp * power) / POWER_AT_ONE_MICRON }))) : [];
    const native = facts.steps.length ? [zoom("1:1", () => ({ scale: 1 }))] : [];
    byId("zooms").replaceChildren(zoom("Fit", () => this.camera.home), ...powers, ...native);
    this.camera.fit(facts.frame);
  }

  showOutput(output) {
    this.heat = this.facts.top.length ? new Heat(this.rows, this.facts, output, this.colours) : null;
    this.marked = null;
    this.redraw();
  }

  /** Go to a tile, with its neighbours around it. */
  goTo(tile) {
    const { camera, heat } = this, { span, steps } = this.facts, across = steps.length ? 3 : 25;
    this.marked = [heat.x[tile], heat.y[tile], span, span];
    camera.glide({ x: heat.x[tile] + span / 2, y: heat.y[tile] + span / 2, scale: Math.min(camera.width, camera.height) / (across * span) });
  }

  redraw() {
    if (this.facts) byId("stage").ariaBusy = true;
    this.pending ??= requestAnimationFrame(() => {
      this.pending = null;
      this.draw();
    });
  }

  draw() {
    const { camera, facts, tissue, heat } = this, showsHeat = isPressed(byId("heat-toggle"));
    if (camera.scale * facts?.span < SMALLEST_MARKED && !camera.goal && facts.steps.length) this.marked = null;
    const [below, middle, above] = ["tissue", "heat", "marks"].map((id) => blank(byId(id), camera.width, camera.height));
    byId("heat").style.opacity = showsHeat ? byId("opacity").value : 0;
    byId("heat-toggle").disabled = byId("opacity").disabled = !heat;
    byId("outline-toggle").disabled = !facts?.rings.length;
    byId("ruler-toggle").disabled = !facts;
    byId("length").textContent = facts && this.ruler.ends ? lengthText(this.ruler.length * (facts.mpp ?? 1), facts.mpp) : "";
    byId("legend").hidden = !heat || !showsHeat;
    byId("scale").hidden = !facts;
    byId("map").hidden = !facts || camera.scale < 1.2 * camera.home.scale;
    if (facts) {
      byId("stage").ariaBusy = !tissue.draw(below, camera) || Boolean(camera.goal);
      heat?.draw(middle, camera);
      // The tile that was asked for is there to be judged, so it stays untinted.
      if (this.marked && facts.steps.length) middle.clearRect(...camera.projection()(...this.marked));
      this.drawMarks(above);
      this.drawScale();
      if (!byId("map").hidden) this.drawMap(showsHeat);
    }
    const coarse = tissue?.isCoarse ? "This file stores no middle magnifications. Zoom in further for a sharp picture." : "";
    byId("message").textContent = this.message || tissue?.failure || coarse;
  }

  drawMarks(context) {
    const { camera } = this, [left, top] = camera.bounds;
    context.setTransform(new DOMMatrix().scale(camera.scale * devicePixelRatio).translate(-left, -top));
    context.lineJoin = "round";
    // A pale halo keeps a line visible on dark tissue.
    for (const [colour, rulerColour, width] of [["#ffffffcc", "#ffffffcc", 4], ["#000", "#0040ff", 2]]) {
      Object.assign(context, { strokeStyle: colour, lineWidth: width / camera.scale });
      context.setLineDash([]);
      if (isPressed(byId("outline-toggle"))) context.stroke(this.outline);
      context.setLineDash([8 / camera.scale, 8 / camera.scale]);
      if (this.marked) context.strokeRect(...this.marked);
      context.setLineDash([]);
      context.strokeStyle = rulerColour;
      context.stroke(this.ruler.path);
    }
  }

  drawScale() {
    const { mpp } = this.facts, perPixel = (mpp ?? 1) / this.camera.scale, decade = 10 ** Math.floor(Math.log10(160 * perPixel));
    const length = decade * [5, 2, 1].find((digit) => digit * decade <= 160 * perPixel), power = POWER_AT_ONE_MICRON / perPixel;
    byId("scale-bar").style.width = `${length / perPixel}px`;
    byId("scale-length").textContent = lengthText(length, mpp);
    byId("power").textContent = mpp ? `${Number(power.toPrecision(2))}×${this.camera.scale > 1.01 ? ", enlarged" : ""}` : "";
  }

  drawMap(showsHeat) {
    const [left, top, width, height] = this.facts.frame, scale = MAP / Math.max(width, height), map = byId("map");
    const context = blank(map, width * scale, height * scale), [x0, y0, x1, y1] = this.camera.bounds;
    map.style.width = `${width * scale}px`;
    Object.assign(context, { fillStyle: "#fff", strokeStyle: "#d1242f", lineWidth: 2, imageSmoothingQuality: "high" });
    context.fillRect(0, 0, map.width, map.height);
    context.drawImage(this.tissue.thumbnail, 0, 0, map.width, map.height);
    context.globalAlpha = byId("opacity").value;
    if (showsHeat && this.heat) context.drawImage(this.heat.raster, 0, 0, map.width, map.height);
    context.globalAlpha = 1;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.strokeRect((x0 - left) * scale, (y0 - top) * scale, (x1 - x0) * scale, (y1 - y0) * scale);
  }
}

/** Size a canvas for the screen's own pixels, and clear it. */
function blank(canvas, width, height) {
  const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
  if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
  const context = canvas.getContext("2d");
  context.reset();
  return context;
}

function outlineOf(rings) {
  const path = new Path2D();
  for (const ring of rings) {
    path.moveTo(ring[0], ring[1]);
    for (let index = 2; index < ring.length; index += 2) path.lineTo(ring[index], ring[index + 1]);
  }
  return path;
}
