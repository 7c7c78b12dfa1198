// Keeps a page up to date, follows a log, and sends forms without losing what was typed.
// Every page is whole without it. Text from the server is only ever added as text or as parsed nodes.
"use strict";

const main = document.querySelector("main");
const toggle = document.querySelector("#live");
const LOG_CHARACTERS = 2_000_000;

const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const isSame = (a, b) => a.nodeName === b.nodeName && a.getAttribute?.("id") === b.getAttribute?.("id");

// Changes only what differs, so that focus, selection and scrolling stay where they are.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("[data-keep], output") || old.isEqualNode(fresh)) return;
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    let twin = next;
    while (twin && !isSame(twin, child)) twin = child.id ? twin.nextSibling : null;
    if (!twin) {
      old.insertBefore(child, next);
      continue;
    }
    while (next !== twin) next = dropped(next);
    morph(twin, child);
    next = twin.nextSibling;
  }
  while (next) next = dropped(next);
}

function dropped(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

async function refresh() {
  const response = await fetch(location.href);
  if (response.status === 401 || response.redirected) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const page = await parse(response);
  document.title = page.title;
  morph(main, page.querySelector("main"));
}

async function follow(log) {
  const response = await fetch(`${log.dataset.follow}&offset=${log.dataset.offset}`);
  const text = await response.text();
  if (!response.ok) return;
  const wasAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 20;
  log.dataset.offset = response.headers.get("X-Next-Offset");
  if (text) log.append(text);
  while (log.childNodes.length > 1 && log.textContent.length > LOG_CHARACTERS) log.firstChild.remove();
  if (wasAtEnd) log.scrollTop = log.scrollHeight;
}

const isPaused = () => toggle.getAttribute("aria-pressed") === "false";

async function stayLive() {
  let took = 0;
  while (!(toggle.hidden = !main.dataset.live)) {
    // A gateway that is slow to answer is asked less often.
    await sleep(Math.max(main.dataset.live, Math.min(3 * took, 10_000)));
    if (document.hidden || isPaused()) continue;
    const start = performance.now();
    try {
      await refresh();
      for (const log of main.querySelectorAll("[data-follow]")) await follow(log);
      toggle.textContent = isPaused() ? "Paused" : "Live";
      toggle.classList.remove("bad");
    } catch {
      toggle.textContent = "Out of date, retrying";
      toggle.classList.add("bad");
    }
    took = performance.now() - start;
  }
}

async function send(form, submitter) {
  const output = form.querySelector("output");
  const body = new URLSearchParams(new FormData(form, submitter));
  form.setAttribute("aria-busy", "true");
  try {
    // `form.action` would be the field of that name.
    const response = await fetch(form.getAttribute("action"), { method: "POST", body });
    if (response.redirected) return location.assign(response.url);
    const message = (await parse(response)).querySelector("#message");
    output.textContent = message?.textContent ?? `The gateway answered ${response.status}.`;
    output.className = response.ok ? "" : "bad";
  } catch {
    output.textContent = "The gateway did not answer.";
    output.className = "bad";
  } finally {
    form.removeAttribute("aria-busy");
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method === "get") {
    event.preventDefault();
    const given = [...new FormData(form)].filter(([, value]) => value);
    location.assign(`${form.getAttribute("action")}?${new URLSearchParams(given)}`.replace(/\?$/, ""));
  } else if (form.querySelector("output") && !form.hasAttribute("data-plain")) {
    event.preventDefault();
    if (!form.hasAttribute("aria-busy")) send(form, event.submitter);
  }
});

document.addEventListener("click", ({ target }) => {
  if (target.dataset.opens) document.getElementById(target.dataset.opens).showModal();
  if (target.hasAttribute("data-closes")) target.closest("dialog").close();
  if (target === toggle) {
    toggle.setAttribute("aria-pressed", isPaused());
    toggle.textContent = isPaused() ? "Paused" : "Live";
  }
});

// A grid of slots is one stop for Tab, and the arrow keys move within it.
document.addEventListener("keydown", (event) => {
  const here = event.target;
  const grid = here.closest("[data-rove]");
  if (!grid || !event.key.startsWith("Arrow") || event.altKey || event.metaKey) return;
  const links = [...grid.querySelectorAll("a")];
  const row = here.closest("tr");
  const inRow = (other) => grid.contains(other) && other.cells[here.parentNode.cellIndex].querySelector("a");
  const target = {
    ArrowLeft: links[links.indexOf(here) - 1],
    ArrowRight: links[links.indexOf(here) + 1],
    ArrowUp: inRow(row.previousElementSibling),
    ArrowDown: inRow(row.nextElementSibling),
  }[event.key];
  event.preventDefault();
  if (target) target.focus();
});

for (const log of document.querySelectorAll("[data-follow]")) log.scrollTop = log.scrollHeight;
// A large graph and a long timeline open on what needs attention.
for (const box of document.querySelectorAll(".canvas, #timeline .scroll")) {
  const first = (selector) => box.querySelector(selector);
  const node = first(".status-error, .status-failed, .bad") ?? first(".status-running, .busy") ?? first(".start");
  if (!node) continue;
  const [inner, outer] = [node.getBoundingClientRect(), box.getBoundingClientRect()];
  box.scrollBy(inner.x - outer.x - (outer.width - inner.width) / 2, inner.y - outer.y - outer.height / 2);
}
// A trigger's form is good for one run, so the Back button must not bring it back as it was.
addEventListener("pageshow", (event) => event.persisted && location.reload());
if (toggle) stayLive();
