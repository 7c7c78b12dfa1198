// Sends forms without losing what was typed, and keeps what a form shows true of what sending it will do.

const PREVIEW_DELAY = 250;
const UNANSWERED = "The gateway did not answer, so this may or may not have been done.";

const refresh = (evenIfPaused) => document.dispatchEvent(new CustomEvent("refresh", { detail: { evenIfPaused } }));

function say(form, look, ...words) {
  const output = form.querySelector("output");
  output.className = look;
  output.replaceChildren(...words);
}

// Gives the response, if there was one, and the message that its page has.
async function post(form, extra = {}) {
  const body = new URLSearchParams([...new FormData(form), ...Object.entries(extra)]);
  try {
    // `form.action` would be the field of that name.
    const response = await fetch(form.getAttribute("action"), { method: "POST", body });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return { response, message: page.querySelector("#message") };
  } catch {
    return {};
  }
}

async function send(form, submitter) {
  form.setAttribute("aria-busy", "true");
  const { response, message } = await post(form, submitter?.name ? { [submitter.name]: submitter.value } : {});
  if (response?.redirected) return location.assign(response.url);
  form.removeAttribute("aria-busy");
  if (message) say(form, response.ok ? "" : "bad", ...message.childNodes);
  else say(form, "bad", `${UNANSWERED} ${form.dataset.unanswered ?? ""}`.trim());
  if (form.elements.preview) allow(form, "");
  if (!message || response.status === 409) refresh(true);
}

// Previews. Such a form can be sent only with the `seen` of a preview of its fields as they are now.

const previews = new WeakMap();

function allow(form, seen) {
  form.elements.seen.value = seen;
  form.querySelector("button.primary").disabled = !seen;
}

function preview(form, delay) {
  clearTimeout(previews.get(form));
  previews.delete(form);
  allow(form, "");
  if (!form.checkValidity()) return say(form, "");
  say(form, "soft", "Working out the times…");
  const timer = setTimeout(async () => {
    const { response, message } = await post(form, { preview: "" });
    if (previews.get(form) !== timer) return;
    if (message) say(form, response.ok ? "" : "bad", ...message.childNodes);
    else say(form, "bad", "The gateway did not answer.");
    allow(form, message?.dataset.seen ?? "");
  }, delay);
  previews.set(form, timer);
}

document.addEventListener("input", ({ target: { form } }) => {
  if (form?.elements.preview) preview(form, PREVIEW_DELAY);
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method === "get") {
    event.preventDefault();
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    const address = new URL(form.getAttribute("action"), location);
    address.search = query;
    location.assign(address);
  } else if (form.querySelector("output") && !form.hasAttribute("data-plain")) {
    event.preventDefault();
    if (form.hasAttribute("aria-busy")) return;
    if (event.submitter?.name === "preview") preview(form, 0);
    else send(form, event.submitter);
  }
});

document.addEventListener("click", ({ target }) => {
  if (target.dataset.opens) {
    const dialog = document.getElementById(target.dataset.opens);
    const form = dialog.querySelector("form");
    if (form.elements.preview) preview(form, 0);
    else {
      form.reset();
      say(form, "");
    }
    dialog.showModal();
    refresh(false);
  }
  if (target.hasAttribute("data-closes")) target.closest("dialog").close();
});

// Forms whose subject has changed.

const successors = new WeakMap();

// An open dialog is never given other choices, since a click may be on its way to the ones that it showed.
function retire(dialog, fresh) {
  if (!successors.has(dialog)) {
    for (const button of dialog.querySelectorAll("button:not([data-closes])")) button.disabled = true;
    const form = dialog.querySelector("form");
    const before = form.querySelector("output.bad")?.textContent ?? "This has changed since it was opened.";
    say(form, "bad", `${before} Close it to see how things stand now.`);
    dialog.addEventListener("close", () => dialog.replaceWith(successors.get(dialog)));
  }
  successors.set(dialog, fresh);
}

// A form on the page takes the new fields, with what was typed into those that remain.
function carryOver(form, fresh) {
  const lost = [];
  for (const field of form.querySelectorAll("[name]:not([type=hidden]), [name=once]")) {
    const twin = fresh.elements[field.name];
    if (!field.value) continue;
    if (twin) twin.value = field.value;
    if (twin?.value !== field.value) lost.push(field.name.replace(/^param\./, ""));
    if (twin?.selectedIndex === -1) twin.selectedIndex = 0;
  }
  const focused = form.contains(document.activeElement) && fresh.elements[document.activeElement.name];
  const words = [form.querySelector("output.bad")?.textContent, fresh.dataset.renewed];
  if (lost.length) words.push(`What you gave for ${lost.join(", ")} no longer fits, and was dropped.`);
  say(fresh, "warning", words.filter(Boolean).join(" "));
  form.replaceWith(fresh);
  if (focused) focused.focus();
}

document.addEventListener("outdated", (event) => {
  const { target, detail: fresh } = event;
  if (target.matches("dialog[open]")) retire(target, fresh);
  else if (target.matches("form[data-renewed]")) carryOver(target, fresh);
  else return;
  event.preventDefault();
});

// A trigger's form is good for one run, so the Back button must not bring it back as it was.
addEventListener("pageshow", (event) => event.persisted && location.reload());
