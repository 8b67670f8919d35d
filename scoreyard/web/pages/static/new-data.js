// Step 1 of a new evaluation: the data, and how it is read.

import { $, $$, attempt, fetchPage, coalesced } from "./shared.js";

const source = $("#source");
/** The chosen file, until the service has stored it. */
let file = null;
let settings = null;
let settled = false;
let choices = 0;

const read = coalesced(async () => {
  settled = false;
  await attempt(null, showReading, $("#data-alert"));
});

async function showReading() {
  const [body, name] = [new FormData(), $("#reading")?.dataset.name || source.value];
  if (settings) body.set("settings", JSON.stringify(settings));
  if (file) body.set("file", file);
  else if (source.selectedOptions[0].dataset.kind === "stored" || $("#reading")) body.set("name", name);
  else return;
  const choice = choices;
  const page = await fetchPage("POST", file ? "/new/upload" : "/new/stored", body);
  if (choice !== choices) return; // Other data was chosen meanwhile.
  if ($("#reading", page).dataset.name) file = null;
  $("#data").replaceChildren($("#reading", page));
  $("#columns").replaceWith($("#columns", page));
  settled = true;
}

function choose(chosenFile) {
  [file, settings, choices] = [chosenFile, chosenFile && {}, choices + 1];
  $("#data").replaceChildren();
  $("#columns").replaceChildren();
  read();
}

$("#file").addEventListener("change", ({ target }) => {
  if (!target.files.length) return;
  source.value = "";
  choose(target.files[0]);
  target.value = ""; // So that the same file, once mended, can be chosen again.
});

source.addEventListener("change", () => choose(null));

$("#data").addEventListener("submit", (event) => event.preventDefault());

$("#data").addEventListener("change", ({ target }) => {
  const { sheet, header } = $("#reading").elements;
  const roles = $$("[data-role]").filter((select) => select.value);
  const columns = Object.fromEntries(roles.map((select) => [select.dataset.role, JSON.parse(select.value)]));
  settings = { sheet: sheet?.value || null, columns, ...(header && { header: header.valueAsNumber || null }) };
  if (target === sheet) Object.assign(settings, { header: null, columns: {} });
  read();
});

/** Return the data's name in the run and its entry in a spec, or null if there is none to use. */
export function chosenData() {
  const reading = $("#reading")?.dataset;
  if (reading) return settled && "ready" in reading ? [reading.title, { use: reading.name }] : null;
  const { kind } = source.selectedOptions[0].dataset;
  return kind && kind !== "stored" ? [source.value, { [kind]: source.value }] : null;
}
