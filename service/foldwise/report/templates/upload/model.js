// Stored models: finding one, predicting with it, downloading it and deleting it.

const PREVIEW_ROWS = 5;
const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 }).replace("-", "−");
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const dated = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const stem = (name) => name.replace(/\.\w+$/, "");

function listed(names, most = 40) {
  const shown = names.slice(0, most).map((name) => `“${name}”`);
  if (names.length > most) shown.push(`${figure(names.length - most)} more`);
  return new Intl.ListFormat("en-GB").format(shown);
}

function origin({ created_at, rows, request }) {
  const leftOut = request?.ignore?.length && `without ${listed(request.ignore, 4)}`;
  return [created_at && dated(created_at), rows && counted(rows, "row"), leftOut].filter(Boolean);
}

// The newest, after any work that is unfinished; or the next page of older ones.
async function listStored(after) {
  const page = (path) => read(path, { signal: null });
  const models = await page(`v1/models?limit=10${after ? `&after=${after}` : ""}`);
  const entry = (place, title, details) => {
    const href = `?${new URLSearchParams(place)}`;
    const link = element("a", { href, onclick: goingTo(place) }, title);
    return element("li", {}, link, element("small", {}, details.join(" · ")));
  };
  const entries = [];
  for (const status of after ? [] : ["running", "queued"]) {
    for (const { id, created_at } of (await page(`v1/jobs?status=${status}&limit=10`)).items) {
      entries.push(entry({ job: id }, `A ${status} comparison`, [dated(created_at)]));
    }
  }
  for (const model of models.items) {
    const title = `${model.name ?? "A model"}: ${model.target}`;
    entries.push(entry({ model: model.id }, title, origin(model)));
  }
  $("#stored")[after ? "append" : "replaceChildren"](...entries);
  $("#kept-here").hidden = !$("#stored").hasChildNodes();
  $("#older").hidden = !models.next;
  $("#older").onclick = () => attempt($("#kept-here"), "Looking…", () => listStored(models.next));
}

// The model's document, unless it is no longer stored.
async function offerModel(id) {
  const file = id && (await unlessGone(call(`v1/models/${encodeURIComponent(id)}`)));
  $("#new-rows").hidden = $("#save-model").hidden = !file;
  $("#predicted").hidden = true;
  $("#about-model").textContent = "The server does not hold this report’s model.";
  if (!file) return null;

  const model = await parsed(file);
  const inputs = [...model.numeric, ...model.categorical];
  const needed = new Set(inputs.flatMap((own) => [own.name, ...Object.values(own.date_parts ?? {})]));
  const about = [`Predicts ${listed([model.target])}`, model.name, ...origin(model)];
  $("#about-model").textContent = about.filter(Boolean).join(" · ");
  $("#needed").textContent = `A table with ${listed([...needed])}. Other columns are ignored.`;
  $("#interval-field").hidden = model.task !== "regression";
  offerFile($("#save-model"), file, `${stem(model.name ?? "foldwise")}-model.json`);
  $("#new-rows").onsubmit = (event) => {
    event.preventDefault();
    $("#predicted").hidden = true;
    attempt($("#new-rows"), "Predicting…", () => predict(id, model));
  };
  return model;
}

async function predict(model_id, { task, target }) {
  const [[file], { interval, encoding }] = [$("#new-file").files, $("#new-rows").elements];
  const request = posting(file, {
    model_id,
    interval: task === "regression" ? Number(interval.value) : null,
    encoding: encoding.value.trim() || null,
  });
  // The CSV has no place for notices, so both forms are fetched.
  const found = await read("v1/predictions", request);
  const csv = await call("v1/predictions", { ...request, accept: "text/csv" });
  offerFile($("#save-predictions"), csv, `${stem(file.name)}-predictions.csv`);

  const notices = found.notices.map(({ message }) => element("p", { className: "notice" }, message));
  $("#prediction-notices").replaceChildren(...notices);
  const predictions = found.labels ?? found.values;
  const line = (tag, ...cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  $("#preview").replaceChildren(
    element("thead", {}, line("th", "Row", target, found.labels ? "Its probability" : "Bounds")),
    ...predictions.slice(0, PREVIEW_ROWS).map((_, row) => line("td", row + 1, ...previewed(found, row))),
  );
  $("#predicted-rows").textContent = `${counted(predictions.length, "row")}, in the file’s order.`;
  $("#predicted").hidden = false;
  $("#predicted").scrollIntoView({ block: "nearest" });
}

function previewed({ values, low, high, labels, classes, probabilities }, row) {
  if (values) return [figure(values[row]), `${figure(low[row])} to ${figure(high[row])}`];
  const probability = probabilities?.[row][classes.indexOf(labels[row])];
  return [labels[row], probability === undefined ? "–" : figure(probability)];
}
