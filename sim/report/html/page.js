"use strict";

// Names are only ever set as text, never as markup.
function element(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

const collator = new Intl.Collator("en", { numeric: true });

// A column sorts by value if any cell has one. The cells that have none stay last in either direction.
function sortBy(header) {
  const descending = header.ariaSort ? header.ariaSort === "ascending" : header.classList.contains("number");
  const sign = descending ? -1 : 1;
  const body = header.closest("table").tBodies[0];
  const rows = Array.from(body.rows, (row) => {
    const cell = row.cells[header.cellIndex];
    return { row, value: Number(cell.dataset.value ?? cell.dataset.rank), text: cell.textContent };
  });
  const numeric = rows.some((row) => !isNaN(row.value));
  rows.sort((a, b) => numeric
    ? isNaN(a.value) - isNaN(b.value) || sign * (a.value - b.value) || 0
    : sign * collator.compare(a.text, b.text));
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = descending ? "descending" : "ascending";
  body.replaceChildren();
  for (const { row } of rows) body.append(row);
}

for (const header of document.querySelectorAll(".sortable th")) {
  header.addEventListener("click", () => sortBy(header));
  header.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    sortBy(header);
  });
}

// A table that is cut off at the side says so, or a clipped number would be misread.
function markCutOff(box) {
  box.parentElement.classList.toggle("cut-off", box.scrollLeft + box.clientWidth < box.scrollWidth - 1);
}

const resized = new ResizeObserver((entries) => entries.forEach((entry) => markCutOff(entry.target)));
for (const box of document.querySelectorAll(".rows")) {
  resized.observe(box);
  box.addEventListener("scroll", () => markCutOff(box));
}

const moment = document.getElementById("moment");
const timelines = moment ? JSON.parse(document.getElementById("timelines").textContent) : [];
const mostRows = 14;

function describe(timeline, column) {
  moment.replaceChildren();
  element(moment, "p", `${timeline.edges[column]} to ${timeline.edges[column + 1]}`);
  if (timeline.clocks) element(moment, "p", timeline.clocks[column]);
  if (timelines.length > 1) element(moment, "p", timeline.config);
  const table = element(moment, "table");
  const rows = timeline.rows.filter((row) => !row.sparse || row.values[column] !== 0);
  const surplus = rows.filter((row) => row.sparse).sort((a, b) => a.values[column] - b.values[column])
    .slice(0, Math.max(0, rows.length - mostRows));
  for (const row of rows.filter((row) => !surplus.includes(row))) {
    const line = element(table, "tr");
    element(line, "td", row.name);
    element(line, "td", row.values[column].toLocaleString("en"));
    if (row.peaks) element(line, "td", `peak ${row.peaks[column].toLocaleString("en")}/s`);
  }
  if (surplus.length > 0) element(moment, "p", `and ${surplus.length} more by other limits`);
  moment.hidden = false;
}

// The counts go beside the pointer, on whichever side has room.
function placeBeside(x, y) {
  const gap = 16;
  const { clientWidth, clientHeight } = document.documentElement;
  const left = x + gap + moment.offsetWidth < clientWidth ? x + gap : x - gap - moment.offsetWidth;
  moment.style.left = `${Math.max(4, left)}px`;
  moment.style.top = `${Math.max(4, Math.min(y + gap, clientHeight - moment.offsetHeight - 4))}px`;
}

function hide() {
  moment.hidden = true;
  for (const cursor of document.querySelectorAll(".cursor")) cursor.hidden = true;
}

function follow(area) {
  const timeline = timelines[area.dataset.run];
  const columns = timeline.edges.length - 1;
  let current = 0;
  const show = (column, y) => {
    current = Math.min(Math.max(column, 0), columns - 1);
    const middle = (current + 0.5) / columns;
    // Configs side by side share the time axis, so all show the cursor.
    for (const cursor of document.querySelectorAll(".cursor")) {
      cursor.style.left = `${100 * middle}%`;
      cursor.hidden = false;
    }
    describe(timeline, current);
    const box = area.getBoundingClientRect();
    placeBeside(box.left + middle * box.width, y ?? box.top);
  };
  const point = (event) => {
    const box = area.getBoundingClientRect();
    show(Math.floor((event.clientX - box.left) / box.width * columns), event.clientY);
  };
  area.addEventListener("pointermove", point);
  area.addEventListener("pointerdown", point);
  area.addEventListener("pointerleave", (event) => { if (event.pointerType !== "touch") hide(); });
  area.addEventListener("blur", hide);
  area.addEventListener("keydown", (event) => {
    const stride = event.shiftKey ? 10 : 1;
    const column = { ArrowLeft: current - stride, ArrowRight: current + stride, Home: 0, End: columns }[event.key];
    if (event.key === "Escape") hide();
    if (column === undefined) return;
    event.preventDefault();
    show(column);
  });
}

document.querySelectorAll(".timeline").forEach(follow);
if (moment) document.addEventListener("scroll", hide, true);
