// What the pages' scripts share. Text reaches a page only as `textContent`, or as HTML that the
// server has escaped.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

const parse = (html) => localize(new DOMParser().parseFromString(html, "text/html"));

/** Return the reply, or throw the service's error as it is worded for this page's language. */
export async function send(method, address, body, headers = {}) {
  headers = { ...headers, "Scoreyard-Language": document.documentElement.lang };
  if (body !== undefined && !(body instanceof FormData)) {
    [body, headers] = [JSON.stringify(body), { ...headers, "Content-Type": "application/json" }];
  }
  const reply = await fetch(address, { method, body, headers }).catch(() => {
    throw new Error(document.body.dataset.offline);
  });
  if (reply.ok) return reply;
  if (reply.status === 401) location.reload(); // The session has ended: this shows the sign-in.
  const { error } = await reply.json().catch(() => ({})); // A proxy's error need not be JSON.
  throw new Error(error?.localized ?? `${reply.status} ${reply.statusText}`);
}

export const api = async (method, path, ...rest) => (await send(method, `/api/v1${path}`, ...rest)).json();

export const fetchPage = async (...request) => parse(await (await send(...request)).text());

/** Do something for a control, which is disabled meanwhile. A failure shows in `alert`. */
export async function attempt(control, work, alert = $("#alert")) {
  alert.textContent = "";
  if (control) control.disabled = true;
  document.body.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    alert.textContent = error.message;
  } finally {
    if (control) control.disabled = false;
    document.body.ariaBusy = "false";
  }
}

/** Wrap `work` so that it never overlaps itself: calls during a run lead to one more run. */
export function coalesced(work) {
  let [busy, wanted] = [false, false];
  return async () => {
    wanted = true;
    if (busy) return;
    busy = true;
    while (wanted) {
      wanted = false;
      await work();
    }
    busy = false;
  };
}

/** Show a page's times in the visitor's language and time zone. */
export function localize(within) {
  const style = { dateStyle: "medium", timeStyle: "short" };
  for (const time of $$("time[data-seconds]", within)) {
    time.textContent = new Date(time.dataset.seconds * 1000).toLocaleString(document.documentElement.lang, style);
  }
  return within;
}

/** Bring an element with `data-live` up to date. A new `data-state` reloads the whole page. */
export async function refresh(element) {
  const fresh = (await fetchPage("GET", element.dataset.live)).getElementById(element.id);
  if (fresh.dataset.state !== element.dataset.state) location.reload();
  else if (fresh.innerHTML !== element.innerHTML) element.replaceChildren(...fresh.childNodes);
}
