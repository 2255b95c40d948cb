// The slide's pixels: its thumbnail at once, and over it sharper pieces as they arrive.

import { request } from "./page.js";

const KEPT = 200, AT_ONCE = 4;

export class Tissue {
  /** `onChange` is called when there is more to draw. */
  constructor(id, facts, thumbnail, signal, onChange) {
    Object.assign(this, { id, facts, thumbnail, signal, onChange, pieces: new Map(), loading: new Set(), failure: "" });
    signal.addEventListener("abort", () => this.pieces.forEach((piece) => piece.picture?.close()));
  }

  /** Draw what has arrived and ask for the rest. Tell whether the view is complete. */
  draw(context, camera) {
    const project = camera.projection(), { frame, steps, piece } = this.facts;
    context.save();
    context.imageSmoothingQuality = "high";
    context.beginPath();
    context.rect(...project(...frame));
    context.clip();
    context.drawImage(this.thumbnail, ...project(...frame));
    const wanted = 2 ** Math.max(0, Math.floor(Math.log2(1.3 / (camera.scale * devicePixelRatio))));
    const step = steps.findLast((step) => step <= wanted);
    // Without a coarse level in the file, a wide view would take hundreds of pieces.
    const needed = step && step * 2 >= Math.min(wanted, Math.max(frame[2], frame[3]) / piece) ? this.inView(step, camera) : [];
    this.isCoarse = steps.length > 0 && !needed.length && (camera.scale * frame[2]) / this.thumbnail.width > 1.5;
    const missing = needed.filter(({ key }) => !this.pieces.has(key));
    const stopgaps = missing.length ? [...this.pieces.values()].filter((other) => other.step !== step).sort((a, b) => b.step - a.step) : [];
    for (const { key, x, y, side } of [...stopgaps, ...needed]) {
      const picture = this.pieces.get(key)?.picture;
      if (picture) context.drawImage(picture, ...project(x, y, side, side));
    }
    context.restore();
    this.keep(needed);
    const waiting = camera.goal ? [] : missing.filter(({ key }) => !this.loading.has(key));
    waiting.slice(0, AT_ONCE - this.loading.size).forEach((place) => this.load(place));
    return !missing.length;
  }

  /** List the pieces in view, from the middle outwards. */
  inView(step, camera) {
    const [left, top, width, height] = this.facts.frame, side = step * this.facts.piece, [x0, y0, x1, y1] = camera.bounds;
    const places = [];
    for (let row = Math.max(0, Math.floor((y0 - top) / side)); row * side < Math.min(height, y1 - top); row++) {
      for (let column = Math.max(0, Math.floor((x0 - left) / side)); column * side < Math.min(width, x1 - left); column++) {
        places.push({ key: `${step}/${column}/${row}`, step, column, row, side, x: left + column * side, y: top + row * side });
      }
    }
    const distance = ({ x, y }) => Math.hypot(x + side / 2 - camera.x, y + side / 2 - camera.y);
    return places.sort((a, b) => distance(a) - distance(b));
  }

  /** Forget the pieces that have been out of view for longest. */
  keep(needed) {
    for (const { key } of needed) {
      const piece = this.pieces.get(key);
      if (this.pieces.delete(key)) this.pieces.set(key, piece);
    }
    for (const [key, { picture }] of this.pieces) {
      if (this.pieces.size <= KEPT + needed.length) break;
      picture?.close();
      this.pieces.delete(key);
    }
  }

  async load(place) {
    const { key, step, column, row } = place;
    this.loading.add(key);
    try {
      const response = await request("piece", { slide_id: this.id, step, column, row }, { signal: this.signal });
      place.picture = await createImageBitmap(await response.blob());
    } catch (error) {
      this.failure = `Part of the slide cannot be read, and stays blurred. ${error.message}`;
    }
    this.pieces.set(key, place);
    this.loading.delete(key);
    if (!this.signal.aborted) this.onChange();
  }
}
