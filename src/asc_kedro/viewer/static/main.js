// Joins the list, the stage and the review, and gives them their keys.

import { showDetails, showTopTiles } from "./details.js";
import { SlideList } from "./list.js";
import { byId, isPressed, request } from "./page.js";
import { Review } from "./review.js";
import { Stage } from "./stage.js";

const load = async (path) => (await request(path)).json();
const [listing, rows] = await Promise.all([load("slides"), load("review")]).catch((error) => {
  byId("message").textContent = error.message;
  throw error;
});
const reviews = new Map(rows.map((row) => [row.slide_id, row]));
const stage = new Stage(listing.heat), review = new Review(reviews, () => list.refresh()), list = new SlideList(listing, reviews, show);
let loading = new AbortController(), current;

async function show(slide) {
  loading.abort();
  const { signal } = (loading = new AbortController());
  current = slide;
  history.replaceState(null, "", `#${encodeURIComponent(slide.slide_id)}`);
  byId("output").selectedIndex = slide.output;
  showDetails(slide, listing);
  review.show(slide);
  const unplaced = slide.role === "failed" ? `This slide failed: ${slide.failure}.` : "There is no picture: this slide has features only, and no tile scores with coordinates.";
  stage.clear(slide.layers ? "" : unplaced);
  showTiles();
  if (!slide.layers) return;
  try {
    await stage.show(slide, signal);
    showTiles();
  } catch (error) {
    if (!signal.aborted) stage.clear(error.message);
  }
}

function showTiles() {
  const output = byId("output").selectedIndex;
  showTopTiles(current, stage, output, listing.outputs[output]);
}

function stepTopTile(by) {
  const buttons = [...byId("top-tiles").children], place = buttons.findIndex(isPressed);
  buttons.at(place < 0 ? Math.min(0, by) : (place + by) % buttons.length)?.click();
}

const { camera } = stage;
const zoom = (factor) => () => camera.glide(camera.zoomed(factor));
const arrow = (across, down) => (event) => (event.shiftKey ? camera.glide(camera.shifted((across * camera.width) / 2, (down * camera.height) / 2)) : list.step(across + down));
const KEYS = new Map(Object.entries({
  arrowdown: arrow(0, 1),
  arrowup: arrow(0, -1),
  arrowright: arrow(1, 0),
  arrowleft: arrow(-1, 0),
  j: () => list.step(1),
  k: () => list.step(-1),
  t: (event) => stepTopTile(event.shiftKey ? -1 : 1),
  h: () => byId("heat-toggle").click(),
  a: () => byId("outline-toggle").click(),
  m: () => byId("ruler-toggle").click(),
  "+": zoom(2),
  "=": zoom(2),
  "-": zoom(0.5),
  0: () => camera.glide(camera.home),
  n: () => byId("note").focus(),
  "/": () => byId("search").focus(),
  "?": () => byId("help").togglePopover(),
  ...Object.fromEntries(review.buttons.map((button, place) => [place + 1, (event) => event.repeat || button.click()])),
}));

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("textarea, input[type=search]");
  if (isTyping && (event.key === "Escape" || (event.key === "Enter" && event.target.matches("input")))) {
    event.preventDefault();
    event.target.blur();
  }
  const action = KEYS.get(event.key.toLowerCase());
  if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  // A slider or a menu that was reached with Tab keeps its arrows.
  if (event.key.startsWith("Arrow") && event.target.matches("input, select")) return;
  event.preventDefault();
  action(event);
});
let isPointing = false;
addEventListener("pointerdown", () => (isPointing = true));
addEventListener("keydown", () => (isPointing = false));
addEventListener("change", ({ target }) => isPointing && target.matches("select, input[type=range]") && target.blur());

document.title = byId("title").textContent = listing.title;
byId("output").append(...listing.outputs.map((name) => new Option(name)));
byId("output").hidden = listing.outputs.length < 2;
byId("output").onchange = () => {
  if (stage.facts) stage.showOutput(byId("output").selectedIndex);
  showTiles();
};
list.start(decodeURIComponent(location.hash.slice(1)));
