// The report's weight sliders and leaderboard form. The server works out every total.

import { $, $$, api, attempt, fetchPage, coalesced } from "./shared.js";

const weights = $("#weights");
const enter = $("#enter");
/** Only sliders that were moved: a slider would round a weight such as 0.25. */
const moved = new Map();

const reweigh = coalesced(() =>
  attempt(null, async () => {
    const query = new URLSearchParams([...moved].map((pair) => ["weight", pair.join("=")]));
    const page = await fetchPage("GET", `/runs/${weights.dataset.run}?${query}`);
    for (const part of $$(".weighed")) part.replaceWith(page.getElementById(part.id));
  }),
);

weights?.addEventListener("input", ({ target }) => {
  moved.set(target.name, target.valueAsNumber);
  $("output", target.parentElement).value = target.value;
  $("button", weights)?.removeAttribute("disabled");
  reweigh();
});

weights?.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(event.submitter, async () => {
    await api("PUT", `/runs/${weights.dataset.run}/weights`, { weights: Object.fromEntries(moved) });
    location.reload();
  });
});

enter?.addEventListener("change", () => {
  const title = enter.elements.title;
  title.disabled = title.parentElement.hidden = Boolean(enter.elements.board?.value);
});

enter?.addEventListener("submit", (event) => {
  event.preventDefault();
  const [{ run }, board] = [enter.dataset, enter.elements.board?.value];
  attempt(event.submitter, async () => {
    const { name } = await (board
      ? api("POST", `/leaderboards/${encodeURIComponent(board)}/entries`, { run })
      : api("POST", "/leaderboards", { name: enter.elements.title.value.trim(), run }));
    location.assign(`/leaderboards?${new URLSearchParams({ name })}`);
  });
});
