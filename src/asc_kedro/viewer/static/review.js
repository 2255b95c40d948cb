// The reviewer's verdict and note, saved as they are given.

import { byId, press, request } from "./page.js";

export class Review {
  /** `rows` maps ids to rows of review.csv, and is kept current. */
  constructor(rows, onChange) {
    Object.assign(this, { rows, onChange, unsaved: new Map(), buttons: [...byId("verdicts").children], problem: "" });
    for (const button of this.buttons) {
      button.onclick = () => this.change({ verdict: this.row.verdict === button.value ? "" : button.value, predicted: this.slide.call });
    }
    byId("note").oninput = () => this.change({ note: byId("note").value });
    addEventListener("beforeunload", (event) => this.unsaved.size && event.preventDefault());
  }

  get row() { return this.rows.get(this.slide.slide_id) ?? {}; }

  show(slide) {
    this.slide = slide;
    byId("note").value = this.row.note ?? "";
    this.draw();
  }

  draw() {
    const { verdict, predicted, time } = this.row, count = this.unsaved.size;
    for (const button of this.buttons) press(button, button.value === verdict);
    byId("saved").textContent = this.problem ? "Not saved" : count ? "Saving…" : time ? "Saved" : "";
    const outdated = verdict && predicted && predicted !== this.slide.call ? `This verdict judged an earlier call: ${predicted}.` : "";
    byId("review-problem").textContent = this.problem ? `Not saved yet; trying again. ${this.problem}` : outdated;
  }

  change({ predicted = this.row.predicted, ...change }) {
    const id = this.slide.slide_id;
    this.rows.set(id, { ...this.row, ...change, predicted });
    this.unsaved.set(id, { ...this.unsaved.get(id), ...change });
    this.draw();
    this.onChange();
    if (!this.isSaving) this.save();
  }

  /** Send one change at a time, so that they arrive in order, until none is left. */
  async save() {
    this.isSaving = true;
    while (this.unsaved.size) {
      const [[id, change]] = this.unsaved;
      const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ slide_id: id, ...change }), keepalive: true };
      try {
        const { time } = await (await request("review", {}, options)).json();
        this.rows.get(id).time = time;
        if (this.unsaved.get(id) === change) this.unsaved.delete(id);
        this.problem = "";
      } catch (error) {
        this.problem = error.message;
        // One change that is refused must not hold back the others.
        const latest = this.unsaved.get(id);
        this.unsaved.delete(id);
        this.unsaved.set(id, latest);
      }
      this.draw();
      if (this.problem) await new Promise((resolve) => setTimeout(resolve, 2000));
    }
    this.isSaving = false;
  }
}
