// The list of slides. Only the rows in sight exist, so its length costs nothing.

import { byId, element, figure, press } from "./page.js";

const ROW = 48;
const ROLES = { val: "validation", train: "training", unused: "in no fold", failed: "failed" };
const collator = new Intl.Collator(undefined, { numeric: true });

export class SlideList {
  /** `reviews` maps ids to rows of review.csv. `onChoose` is given the slide that is chosen. */
  constructor({ slides, outputs }, reviews, onChoose) {
    Object.assign(this, { slides, outputs, reviews, onChoose, shown: [], chosen: null });
    for (const slide of slides) slide.mistake = slide.error > 0;
    slides.sort((a, b) => collator.compare(a.slide_id, b.slide_id));
    const isHeldOut = (slide) => !(slide.role in ROLES);
    const isJudged = slides.some(isHeldOut) ? isHeldOut : (slide) => slide.role === "val";
    const isReviewed = ({ slide_id }) => Boolean(reviews.get(slide_id)?.verdict || reviews.get(slide_id)?.note);
    const margins = slides.filter((slide) => isJudged(slide) && slide.margin !== null).sort((a, b) => a.margin - b.margin);
    const doubtful = new Set(margins.slice(0, Math.ceil(margins.length / 5)));
    const filters = {
      Results: isJudged,
      Mistakes: (slide) => slide.mistake && isJudged(slide),
      "Least sure": (slide) => doubtful.has(slide),
      Unfamiliar: (slide) => slide.unfamiliar,
      "To review": (slide) => isJudged(slide) && !isReviewed(slide),
      Reviewed: isReviewed,
      Failed: (slide) => slide.role === "failed",
      All: () => true,
    };
    if (slides.every(isJudged) || !slides.some(isJudged)) delete filters.Results;
    this.filters = Object.entries(filters)
      .filter(([name, test]) => /review/i.test(name) || slides.some(test))
      .map(([name, test]) => ({ name, test, button: element("button", { onclick: () => this.filterBy(name) }) }))
      .sort((a, b) => (b.name === "All" && !filters.Results) - (a.name === "All" && !filters.Results));
    this.filter = this.filters[0];
    byId("filters").append(...this.filters.map(({ button }) => button));
    this.orders = ordersOf(slides);
    byId("order").append(...[...this.orders.keys()].map((name) => new Option(name)));
    byId("order").onchange = byId("search").oninput = () => this.arrange();
    byId("list").onscroll = () => this.draw();
    new ResizeObserver(() => this.draw()).observe(byId("list"));
  }

  /** Begin at the slide with this id, if there is one. */
  start(id) {
    this.chosen = this.slides.find((slide) => slide.slide_id === id);
    if (this.chosen && !this.filter.test(this.chosen)) this.filter = this.filters.find(({ name }) => name === "All");
    if (this.chosen) this.onChoose(this.chosen);
    this.arrange();
  }

  filterBy(name) {
    this.filter = this.filters.find((filter) => filter.name === name);
    const order = { Mistakes: "Worst mistake", "Least sure": "Least sure" }[name];
    if (this.orders.has(order)) byId("order").value = order;
    this.chosen = null;
    this.arrange();
  }

  arrange() {
    const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (slide) => {
      const text = [slide.slide_id, slide.patient, slide.site, slide.label].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    };
    // A search under the opening filter finds training slides too.
    const test = words.length && this.filter === this.filters[0] ? () => true : this.filter.test;
    this.shown = this.slides.filter((slide) => test(slide) && matches(slide)).sort(this.orders.get(byId("order").value));
    byId("rows").style.height = `${this.shown.length * ROW}px`;
    this.refresh();
    this.choose(this.shown.includes(this.chosen) ? this.chosen : this.shown[0]);
  }

  /** Show new counts and verdicts. No row moves, so that stepping on skips no slide. */
  refresh() {
    for (const filter of this.filters) {
      filter.button.textContent = `${filter.name} ${this.slides.filter(filter.test).length.toLocaleString("en")}`;
      press(filter.button, filter === this.filter);
    }
    this.draw();
  }

  step(by) {
    this.choose(this.shown[this.shown.indexOf(this.chosen) + by]);
  }

  choose(slide) {
    if (!slide) return;
    const list = byId("list"), top = this.shown.indexOf(slide) * ROW;
    list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW - list.clientHeight));
    const isNew = slide !== this.chosen;
    this.chosen = slide;
    this.draw();
    if (isNew) this.onChoose(slide);
  }

  draw() {
    const list = byId("list"), first = Math.floor(list.scrollTop / ROW), place = this.shown.indexOf(this.chosen) + 1;
    const inSight = this.shown.slice(first, first + Math.ceil(list.clientHeight / ROW) + 2);
    byId("rows").replaceChildren(...inSight.map((slide, index) => this.row(slide, first + index)));
    byId("count").textContent = this.shown.length ? `${place || "-"} of ${this.shown.length.toLocaleString("en")}` : "No slides";
  }

  row(slide, place) {
    const review = this.reviews.get(slide.slide_id), score = scoreOf(slide, this.outputs[slide.output]);
    const words = slide.mistake ? [`✗ ${slide.label}, called ${slide.call}`] : [slide.label || slide.call && `called ${slide.call}`];
    return element(
      "div",
      // Saving a note redraws the rows between a press and its release, which would lose a click.
      { className: "row", role: "option", ariaSelected: slide === this.chosen, title: slide.slide_id, style: { top: `${place * ROW}px` }, onmousedown: () => this.choose(slide) },
      element("b", {}, slide.slide_id),
      element("span", {}, score === undefined ? "" : figure(score)),
      element("small", { className: slide.mistake ? "wrong" : "" }, [...words, ROLES[slide.role], slide.unfamiliar && "unfamiliar"].filter(Boolean).join(" · ")),
      element("small", {}, [review?.verdict, review?.note && "note"].filter(Boolean).join(", ")),
    );
  }
}

const scoreOf = (slide, name) => slide.scores[name] ?? Object.values(slide.scores).at(-1);

/** The orders that these slides' columns allow. Slides without the figure come last. */
function ordersOf(slides) {
  const rising = (key) => (a, b) => (key(a) ?? Number.MAX_VALUE) - (key(b) ?? Number.MAX_VALUE);
  const negated = (value) => (value === undefined || value === null ? null : -value);
  const orders = new Map([["Name", () => 0]]);
  if (slides.some((slide) => slide.error !== null)) orders.set("Worst mistake", rising((slide) => negated(slide.error)));
  if (slides.some((slide) => slide.margin !== null)) orders.set("Least sure", rising((slide) => slide.margin));
  for (const name of new Set(slides.flatMap((slide) => Object.keys(slide.scores)))) {
    orders.set(`Highest ${name}`, rising((slide) => negated(slide.scores[name])));
    if (!slides.some((slide) => name in slide.thresholds) && slides.every((slide) => Object.keys(slide.scores).length < 2)) orders.set(`Lowest ${name}`, rising((slide) => slide.scores[name]));
  }
  if (slides.some((slide) => slide.patient)) orders.set("Patient", (a, b) => collator.compare(a.patient, b.patient));
  return orders;
}
