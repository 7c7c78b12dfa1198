// What a page opens on, moving through a grid by keyboard, and the choice between local time and UTC.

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

// A large graph and a long timeline open on what needs attention.
for (const box of document.querySelectorAll(".canvas, #timeline .scroll")) {
  const first = (selector) => box.querySelector(selector);
  const node = first(".status-error, .status-failed, .bad") ?? first(".status-running, .busy") ?? first(".start");
  if (!node) continue;
  const [inner, outer] = [node.getBoundingClientRect(), box.getBoundingClientRect()];
  box.scrollBy(inner.x - outer.x - (outer.width - inner.width) / 2, inner.y - outer.y - outer.height / 2);
}
// On a narrow screen a grid opens on its latest slot.
for (const cell of document.querySelectorAll("#grid [data-latest]")) {
  const box = cell.closest(".scroll");
  const [inner, outer] = [cell.getBoundingClientRect(), box.getBoundingClientRect()];
  box.scrollBy(inner.right - outer.right + outer.width / 4, 0);
}

document.querySelector("button#zone")?.addEventListener("click", ({ currentTarget }) => {
  const local = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const wanted = currentTarget.dataset.zone === "UTC" ? local : "UTC";
  document.cookie = `rayflow_zone=${wanted}; path=/; max-age=${365 * 86400}; samesite=lax`;
  location.reload();
});
