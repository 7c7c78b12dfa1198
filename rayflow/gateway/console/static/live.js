// Keeps a page up to date, and follows its logs. Text from the server is only ever added as text or as parsed nodes.
// An element with `data-keep` is left as the user has it, until that attribute's value changes.

const main = document.querySelector("main");
const toggle = document.querySelector("#live");
const LOG_CHARACTERS = 2_000_000;

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const isSame = (a, b) => a.nodeName === b.nodeName && a.getAttribute?.("id") === b.getAttribute?.("id");

// Changes only what differs, so that focus, selection and scrolling stay where they are.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.dataset.keep !== fresh.dataset.keep) return renew(old, fresh);
  if (old.matches("[data-keep]:not(dialog), dialog[open], output") || old.isEqualNode(fresh)) return;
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
    next = twin.nextSibling;
    morph(twin, child);
  }
  while (next) next = dropped(next);
}

function dropped(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

// What `old` was drawn for has changed. A listener that has a better way than replacing it cancels the event.
function renew(old, fresh) {
  const outdated = new CustomEvent("outdated", { bubbles: true, cancelable: true, detail: fresh });
  if (old.dispatchEvent(outdated)) old.replaceWith(fresh);
}

let asked = 0;
let shown = 0;

async function refresh() {
  const number = ++asked;
  const response = await fetch(location.href);
  if (response.status === 401 || response.redirected) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (number < shown) return;
  shown = number;
  document.title = page.title;
  for (const id of ["zone", "main"]) morph(document.getElementById(id), page.getElementById(id));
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

// A form asks for this when it was refused, or is about to be used. If it fails, so will the next regular one.
document.addEventListener("refresh", ({ detail }) => {
  if (detail.evenIfPaused || !isPaused()) refresh().catch(() => {});
});

toggle?.addEventListener("click", () => {
  toggle.setAttribute("aria-pressed", isPaused());
  toggle.textContent = isPaused() ? "Paused" : "Live";
});

for (const log of document.querySelectorAll("[data-follow]")) log.scrollTop = log.scrollHeight;
if (toggle) stayLive();
