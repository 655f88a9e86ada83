// Addresses are relative, so that they hold under a gateway's path prefix.
const $ = (selector) => document.querySelector(selector);
const NEEDS_A_JOB = ["too_costly", "deadline_exceeded"];
let columns = [];
let work = new AbortController();
let job = null;

async function call(path, { accept = "application/json", ...options } = {}) {
  const key = $("#key").value.trim();
  if (/[^ -~]/.test(key)) throw new Error("An API key has only plain characters. Enter it again.");
  const headers = { Accept: accept, ...(key && { Authorization: `Bearer ${key}` }) };
  const reply = await fetch(path, { headers, signal: work.signal, ...options }).catch(() => {
    const advice = "Check that the server is running. If the file has changed, pick it again.";
    throw new Error(`The request did not get through. ${advice}`, { cause: { passing: true } });
  });
  if (reply.ok) return reply;
  if (reply.status === 401) {
    $("#key-field").hidden = false;
    throw new Error(key ? "The server does not accept that API key." : "Enter an API key first.");
  }
  const unexplained = { detail: `The server answered ${reply.status}. Try again shortly.` };
  const { detail, code } = await reply.json().catch(() => unexplained);
  throw new Error(detail ?? unexplained.detail, { cause: { code, passing: reply.status > 500 } });
}

function upload(path, spec, accept) {
  const body = new FormData();
  if (spec) body.append("spec", JSON.stringify(spec));
  body.append("dataset", $("#file").files[0]);
  return call(path, { method: "POST", body, accept });
}

async function showingWork(status, task) {
  const started = Date.now();
  const tick = () => ($("#clock").textContent = `${Math.round((Date.now() - started) / 1000)} s`);
  const clock = setInterval(tick, 1000);
  work = new AbortController();
  $("#status").textContent = status;
  $("#clock").textContent = "";
  $("progress").removeAttribute("value");
  $("#inputs").disabled = $("#error").hidden = true;
  $("#working").hidden = false;
  try {
    await task();
  } catch (error) {
    $("#error").textContent = error.message;
    $("#error").hidden = work.signal.aborted;
  } finally {
    clearInterval(clock);
    $("#inputs").disabled = false;
    $("#working").hidden = true;
  }
}

// Controls hold positions, since a browser tidies the white space in a name.
function offer(names) {
  const previous = columns[$("#target").value];
  columns = names;
  $("#target").replaceChildren(new Option(names.length ? "Pick one" : "Pick a table first", ""));
  $("#group").replaceChildren(new Option("No groups", ""));
  $("#ignore").replaceChildren();
  names.forEach((name, value) => {
    $("#target").append(new Option(name, value, false, name === previous));
    $("#group").append(new Option(name, value));
    const label = Object.assign(document.createElement("label"), { className: "tick" });
    label.append(Object.assign(document.createElement("input"), { type: "checkbox", value }), name);
    $("#ignore").append(label);
  });
  $("#target").disabled = $("#options").hidden = !names.length;
}

async function readColumns() {
  if (!$("#file").files.length) return offer([]);
  await showingWork("Reading the table…", async () => {
    let names = [];
    try {
      names = await (await upload("columns")).json();
    } finally {
      offer(names);
    }
  });
}

function chosenSpec() {
  const [target, group_by] = [columns[$("#target").value], columns[$("#group").value]];
  const ticked = [...document.querySelectorAll("#ignore :checked")];
  return {
    target,
    ignore: ticked.map((box) => columns[box.value]).filter((name) => name !== target),
    validation: group_by === undefined ? null : { group_by },
    save_model: $("#save").checked,
  };
}

async function fetchReport(spec) {
  try {
    return await (await upload("v1/selections", spec, "text/html")).text();
  } catch (error) {
    if (!NEEDS_A_JOB.includes(error.cause?.code)) throw error;
    return await runAsJob(spec).finally(deleteJob);
  }
}

async function runAsJob(spec) {
  $("#status").textContent = "This is long work, so it runs as a job. Keep this page open.";
  let state = await (await upload("v1/jobs", spec)).json();
  job = `v1/jobs/${state.id}`;
  while (["queued", "running"].includes(state.status)) {
    $("progress").value = state.progress;
    await new Promise((resume) => setTimeout(resume, 1000));
    try {
      state = await (await call(job)).json();
    } catch (error) {
      // A job outlasts a dropped connection, and a restart of the server.
      if (work.signal.aborted || !error.cause?.passing) throw error;
    }
  }
  if (state.status !== "succeeded") throw new Error(state.error?.detail ?? "The job was cancelled.");
  return (await call(job, { accept: "text/html" })).text();
}

function deleteJob() {
  // If this fails, the job expires by itself.
  if (job) call(job, { method: "DELETE", signal: null, keepalive: true }).catch(() => {});
  job = null;
}

function openReport(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  $("#report").replaceChildren(page.querySelector("article"));
  URL.revokeObjectURL($("#download").href);
  $("#download").href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  $("#download").download = `${$("#file").files[0].name.replace(/\.\w+$/, "")}-report.html`;
  history.pushState(null, "", "#report");
  showView();
}

function showView() {
  const reading = Boolean(location.hash) && $("#report").hasChildNodes();
  const turned = $("form").hidden !== reading;
  $("form").hidden = reading;
  $("nav").hidden = $("#report").hidden = !reading;
  if (turned) {
    $(reading ? "#report" : "#target").focus({ preventScroll: true });
    scrollTo(0, 0);
  }
}

$("#file").onchange = readColumns;
$("#key").onchange = () => columns.length || readColumns();
$("#stop").onclick = () => work.abort();
$("#back").onclick = () => {
  history.pushState(null, "", location.pathname);
  showView();
};
$("form").onsubmit = (event) => {
  event.preventDefault();
  if (!$("#working").hidden) return; // Enter in the key's field also counts as a change.
  if (!columns.length) return readColumns();
  showingWork("Comparing models…", async () => openReport(await fetchReport(chosenSpec())));
};
addEventListener("popstate", showView);
addEventListener("pagehide", deleteJob);
call("v1/limits").catch(() => {}); // A refusal brings up the field for the key.
