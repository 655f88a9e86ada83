// What the address shows: the form; `?job=`, a comparison and then its report; `?model=`, a model.

const LOST = "The connection to the server is lost. Trying again…";
let shownSearch = null;

const addressed = () => Object.fromEntries(new URLSearchParams(location.search));
const jobPath = (id) => `v1/jobs/${encodeURIComponent(id)}`;
const remove = (path) => unlessGone(call(path, { method: "DELETE", signal: null }));

function setAddress(place, how) {
  const query = String(new URLSearchParams(place));
  history[how](choices, "", location.pathname + (query && `?${query}`));
  shownSearch = location.search;
}

function go(place, how = "pushState") {
  setAddress(place, how);
  showAddress();
}

function goingTo(place) {
  return (click) => {
    click.preventDefault(); // Loading the page anew would lose the file and the key.
    go(place);
  };
}

function showView(id, title) {
  for (const view of ["#choosing", "#waiting", "#reading"]) $(view).hidden = view !== id;
  document.title = `${title} · Foldwise`;
  $(id).focus({ preventScroll: true });
  scrollTo(0, 0);
}

function showAddress() {
  const { job, model } = addressed();
  shownSearch = location.search;
  if (job || model) {
    $("#waiting h1").textContent = model ? "Opening the model" : "Comparing models";
    showView("#waiting", $("#waiting h1").textContent);
    return attempt($("#waiting"), "Asking the server…", (signal) => showResult(job, model, signal));
  }
  work.abort();
  $("#error").hidden = true;
  showView("#choosing", "Choose a model");
  listStored().catch((error) => showError(error, $("#choices")));
}

async function showResult(jobId, modelId, signal) {
  let job = jobId && (await unlessGone(finished(jobId, signal)));
  if (job && !job.result) return backToForm(job.error?.detail ?? "The comparison was cancelled.");
  modelId = job?.result.model_id ?? modelId;
  const model = await offerModel(modelId);
  if (model && !jobId) job = await jobBehind(modelId);
  if (!model && !job) return backToForm("Nothing is at that address: it expired, or was deleted.");

  const title = await offerReport(job);
  $("#expiry").textContent = job ? `The report is kept until ${dated(job.expires_at)}.` : "No report on it is kept.";
  if (model) $("#expiry").append(" The model is kept until you delete it.");
  // The model outlives the job, so the address names both.
  if (job && model) setAddress({ job: job.id, model: modelId }, "replaceState");
  showView("#reading", title ?? "Use the model");
}

async function jobBehind(modelId) {
  const { items } = await read("v1/jobs?status=succeeded&limit=1000");
  const entry = items.find((job) => job.model_id === modelId);
  return entry && unlessGone(read(jobPath(entry.id)));
}

// Its title, if there is one.
async function offerReport(job) {
  const file = job && (await call(jobPath(job.id), { accept: "text/html" }));
  const html = file?.type.startsWith("text/html") ? await file.text() : "";
  const article = new DOMParser().parseFromString(html, "text/html").querySelector("article");
  $("#report").replaceChildren(article ?? job?.result.summary ?? "");
  $("#save-report").hidden = $("#to-model").hidden = !article;
  if (!article) return null;
  const { spec } = job.result;
  adoptChoices(job.id, spec);
  offerFile($("#save-report"), file, `${stem(spec.name ?? spec.target)}-report.html`);
  article.querySelectorAll(".notice").forEach(linkAdvice);
  return article.querySelector("h1").textContent;
}

function backToForm(message) {
  go({}, "replaceState");
  showError({ message }, $("#choices"));
}

async function finished(id, signal) {
  const began = Date.now();
  let first; // When it was first seen running, and how far on.
  while (true) {
    const silence = setTimeout(showProgress, 5000, LOST);
    // A job outlasts a dropped connection and a restart of the server, so the page does too.
    const job = await read(jobPath(id))
      .catch((error) => (error.status === 0 || error.status > 500 ? null : Promise.reject(error)))
      .finally(() => clearTimeout(silence));
    signal.throwIfAborted();
    if (job?.status === "running") {
      first ??= { time: Date.now(), progress: job.progress };
      showProgress("Working.", job.progress, timeLeft(job, first));
    } else if (job?.status === "queued") {
      first = null;
      showProgress(job.waiting_reason ?? "Waiting for its turn.", job.progress, timeLeft(job));
    } else if (job) {
      return job;
    } else {
      showProgress(LOST);
    }
    await new Promise((resume) => setTimeout(resume, Math.min(100 + (Date.now() - began) / 10, 1000)));
    signal.throwIfAborted();
  }
}

function timeLeft({ progress, expected_seconds }, first) {
  // The server's estimate counts as a tenth of the work, so the pace seen here soon outweighs it.
  const [spent, done] = first ? [(Date.now() - first.time) / 1000, progress - first.progress] : [0, 0];
  const seconds = ((expected_seconds / 10 + spent) / (1 / 10 + done)) * (1 - progress);
  const [amount, unit] = seconds < 90 ? [seconds, "second"] : [seconds / 60, "minute"];
  return `${Math.floor(100 * progress)}% done, about ${counted(Math.max(Math.round(amount), 1), unit)} left.`;
}

async function deleteAddressed() {
  const { job, model } = addressed();
  if (model) await remove(`v1/models/${encodeURIComponent(model)}`);
  if (job) await remove(jobPath(job));
  go({}, "replaceState");
}

// Picking the same file again, as after correcting it, counts as cancelling.
$("#file").onchange = $("#file").oncancel = readColumns;
$("#choices").onchange = noteChoice;
$("#choices").onsubmit = (event) => {
  event.preventDefault();
  attempt($("#choices"), "Sending the table…", async () => {
    const { id } = await read("v1/jobs", posting($("#file").files[0], chosenSpec()));
    choices.job = id;
    go({ job: id });
  });
};
$("#key-form").onsubmit = (event) => {
  event.preventDefault();
  showAddress();
  if (!location.search && !columns.length) readColumns();
};
$("#stop").onclick = () => {
  const { job, model } = addressed();
  if ($("#waiting").hidden) work.abort();
  else if (job && !model) attempt($("#waiting"), "Stopping…", deleteAddressed);
  else go({});
};
$("#delete").onclick = () => {
  if (!confirm("Delete this model from the server? Any program that uses it will fail.")) return;
  attempt($("#model"), "Deleting…", deleteAddressed);
};
$("#back").onclick = $("#leave").onclick = goingTo({});
// A link within the report is also a step in the history.
addEventListener("popstate", () => {
  history.replaceState(choices, "");
  if (location.search !== shownSearch) showAddress();
});
for (const link of document.querySelectorAll("a[href=docs]")) link.href = `${ROOT}docs`;
restoreChoices();
showAddress();
