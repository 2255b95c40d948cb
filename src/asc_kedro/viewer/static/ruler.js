// Measuring a length on the slide. While the button is pressed, the next drag draws a line and moves nothing.

import { byId, isPressed, press } from "./page.js";

export class Ruler {
  /** `ends` holds the line's two points on the slide, or is null. */
  constructor(camera, onChange) {
    const button = byId("ruler-toggle"), surface = byId("stage");
    const pointOf = ({ offsetX, offsetY }) => camera.toSlide(offsetX, offsetY);
    this.clear();
    button.onclick = () => {
      this.ends = null;
      press(button, !isPressed(button));
      onChange();
    };
    // Capturing comes before the camera, which would take the drag for a move.
    surface.addEventListener("pointerdown", (event) => {
      if (!isPressed(button) || event.button || event.target !== camera.surface) return;
      event.stopPropagation();
      event.target.setPointerCapture(event.pointerId);
      this.ends = [pointOf(event), pointOf(event)];
    }, { capture: true });
    surface.addEventListener("pointermove", (event) => {
      if (!isPressed(button) || !this.ends) return;
      this.ends[1] = pointOf(event);
      onChange();
    });
    surface.addEventListener("lostpointercapture", () => this.ends && press(button, false));
  }

  clear() {
    this.ends = null;
    press(byId("ruler-toggle"), false);
  }

  /** In the slide's pixels. */
  get length() {
    const [[x0, y0], [x1, y1]] = this.ends;
    return Math.hypot(x1 - x0, y1 - y0);
  }

  get path() { return new Path2D(this.ends ? `M${this.ends[0]}L${this.ends[1]}` : ""); }
}

/** Write a length in microns, or in pixels where the resolution is unknown. */
export function lengthText(length, mpp) {
  const rounded = (value) => Number(value.toPrecision(3));
  return !mpp ? `${rounded(length)} px` : length >= 1000 ? `${rounded(length / 1000)} mm` : `${rounded(length)} µm`;
}
