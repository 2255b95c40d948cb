// Reaching the server, and making elements. Users' text only ever becomes text nodes.

const token = new URLSearchParams(location.search).get("token");

export const byId = (id) => document.getElementById(id);

export const address = (path, query = {}) => `${path}?${new URLSearchParams({ ...query, token })}`;

/** Fetch, or throw an error whose message can be shown. */
export async function request(path, query, options = {}) {
  const response = await fetch(address(path, query), options).catch((error) => {
    throw options.signal?.aborted ? error : new Error("The viewer does not answer. Is `asc-kedro view` still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export function element(tag, { style = {}, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

export const press = (button, isPressed) => button.setAttribute("aria-pressed", isPressed);

export const isPressed = (button) => button.getAttribute("aria-pressed") === "true";

export const figure = (value) => (Math.abs(value) < 10 ? value.toFixed(3) : value.toFixed(1));
