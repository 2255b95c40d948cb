// What is said of the chosen slide: its label, the model's result, and its top tiles.

import { address, byId, element, figure, press } from "./page.js";

const ROLES = { test: "Test slide", val: "Validation slide", train: "Training slide", unlabelled: "Unlabelled slide" };

export function showDetails(slide, { rule, synthetic, slides }) {
  const hasFolds = slide.fold && slides.some((other) => other.fold && other.fold !== slide.fold);
  const origin = [ROLES[slide.role], hasFolds && `fold ${slide.fold}`, slide.patient && `patient ${slide.patient}`, slide.site && `site ${slide.site}`, synthetic && "synthetic study"];
  const facts = [["Label", slide.label], ["Model's call", slide.call + (slide.mistake ? " ✗" : ""), slide.mistake]].filter(([, text]) => text);
  const cautions = [
    slide.unfamiliar && "This slide is unlike any that the model learnt from, so its score may mislead.",
    slide.seen && "The model has seen this slide or its patient before, so a right result proves nothing.",
    slide.role === "val" && "The model was tuned on this slide, so its score is optimistic, and it has no heatmap.",
    slide.role === "train" && "The model learnt from this slide, so it has no score and no heatmap.",
  ];
  byId("name").textContent = slide.slide_id;
  byId("origin").textContent = origin.filter(Boolean).join(" · ");
  byId("facts").replaceChildren(...facts.flatMap(([name, text, isWrong]) => [element("dt", {}, name), element("dd", { className: isWrong ? "wrong" : "" }, text)]));
  const bars = Object.entries(slide.thresholds).map(([name, threshold]) => score(name, slide.scores[name], threshold));
  byId("scores").replaceChildren(...(bars.length ? bars : [slide.figures]));
  byId("rule").textContent = slide.call && rule ? `The call is ${rule}.` : "";
  byId("cautions").replaceChildren(...cautions.filter(Boolean).map((text) => element("p", { className: "caution" }, text)));
}

function score(name, value, threshold) {
  const line = element("div", { className: "line" }, element("span", {}, `${name} `, element("b", {}, figure(value))));
  line.append(element("span", { className: "muted" }, `threshold ${figure(threshold)}`));
  const bar = element("div", { className: "bar" }, element("span", { style: { width: `${100 * value}%` } }), element("i", { style: { left: `${100 * threshold}%` } }));
  return element("div", {}, line, bar);
}

export function showTopTiles(slide, stage, output, name) {
  const tiles = stage.facts?.top[output] ?? [];
  const buttons = tiles.map((index, rank) => {
    const picture = stage.facts.steps.length ? [element("img", { alt: "", src: address("tile", { slide_id: slide.slide_id, index }) })] : [];
    const onclick = () => {
      buttons.forEach((button, place) => press(button, place === rank));
      stage.goTo(index);
    };
    return element("button", { ariaLabel: `Top tile ${rank + 1}`, onclick }, ...picture, figure(stage.heat.scores[index]));
  });
  byId("top").hidden = !tiles.length;
  byId("top-name").textContent = `Top tiles for ${name}`;
  byId("legend-name").textContent = `Tile score for ${name}`;
  byId("top-tiles").replaceChildren(...buttons);
}
