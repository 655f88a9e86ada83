// Calls to the server, and how their progress and errors show.

const $ = (selector) => document.querySelector(selector);
// A gateway may serve the page under a prefix, with or without its last slash.
const ROOT = location.origin + location.pathname.replace(/\/?$/, "/");
let work = new AbortController();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function offerFile(link, blob, name) {
  URL.revokeObjectURL(link.href);
  Object.assign(link, { href: URL.createObjectURL(blob), download: name });
}

// An error's `status` is the reply's, or 0 if none came.
async function call(path, { accept = "application/json", ...options } = {}) {
  const fail = (message, status) => Promise.reject(Object.assign(new Error(message), { status }));
  const key = $("#key").value.trim();
  if (/[^ -~]/.test(key)) return fail("An API key has only plain characters. Enter it again.", 401);
  const headers = { Accept: accept, ...(key && { Authorization: `Bearer ${key}` }) };
  let reply, body;
  try {
    reply = await fetch(ROOT + path, { headers, signal: work.signal, cache: "no-store", ...options });
    body = await reply.blob();
  } catch {
    const advice = options.body ? " If the file has changed, pick it again." : "";
    return fail(`The connection is lost. Check that the server is running.${advice}`, 0);
  }
  if (reply.status === 401) {
    return fail(key ? "The server does not accept that API key." : "Enter an API key first.", 401);
  }
  if (reply.ok) {
    $("#key-form").hidden = true;
    return body;
  }
  const problem = await parsed(body).catch(() => null);
  return fail(problem?.detail ?? `The server answered ${reply.status}. Try again.`, reply.status);
}

const parsed = async (body) => JSON.parse(await body.text());
const read = (path, options) => call(path, options).then(parsed);
const unlessGone = (calling) => calling.catch((e) => (e.status === 404 ? null : Promise.reject(e)));

function posting(file, spec) {
  const body = new FormData();
  body.append("spec", JSON.stringify(spec));
  body.append("dataset", file);
  return { method: "POST", body };
}

// Runs `task` in place of any other, and shows its progress or its error at the end of `place`.
async function attempt(place, status, task) {
  work.abort();
  const own = (work = new AbortController());
  const showBusy = (busy) => {
    $("#working").hidden = !busy;
    for (const inputs of document.querySelectorAll("form > fieldset")) inputs.disabled = busy;
  };
  place.append($("#feedback"));
  $("#error").hidden = true;
  showProgress(status);
  showBusy(true);
  $("#working").scrollIntoView({ block: "nearest" });
  try {
    await task(own.signal);
  } catch (error) {
    if (!own.signal.aborted) showError(error, place);
  } finally {
    if (work === own) showBusy(false);
  }
}

function showProgress(status, share, timeLeft = "") {
  // A screen reader reads the status aloud whenever it is written.
  if ($("#status").textContent !== status) $("#status").textContent = status;
  $("#time-left").textContent = timeLeft;
  if (share === undefined) $("progress").removeAttribute("value");
  else $("progress").value = share;
}

function showError({ message, status }, place) {
  if (status === 401) $("#key-form").hidden = false;
  (status === 401 ? $("#key-form") : place).append($("#feedback"));
  Object.assign($("#error"), { textContent: message, hidden: false });
  if (place === $("#choices")) linkAdvice($("#error"));
  $("#error").scrollIntoView({ block: "nearest" });
}
