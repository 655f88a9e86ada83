// The form: a table, and what to do with its columns.

const controls = $("#choices").elements;
const SHUFFLE = "shuffle"; // Columns' names are written as JSON, so none can be taken for this.
// By control, what was last chosen; and the `job` that it was chosen for. It outlasts a reload, and
// a table that lacks the column.
const choices = history.state ?? { ignore: [], categorical: [] };
let columns = [];

const asValue = (value) => JSON.stringify(value);
const fromValue = (value) => (value ? JSON.parse(value) : undefined);

function noteChoice({ target: { name, type, value, checked } }) {
  if (!name) return;
  if (type !== "checkbox") choices[name] = value;
  else choices[name] = choices[name].filter((other) => other !== value).concat(checked ? value : []);
  if (name === "target") choices.task = choices.positive_label = controls.task.value = "";
  history.replaceState(choices, "");
  if (name === "encoding") readColumns();
  if (name === "target" || name === "task") offerClasses();
}

function readColumns() {
  const [file] = $("#file").files;
  offerColumns([]);
  if (!file) return;
  attempt($("#choices"), "Reading the table…", async () => {
    const encoding = controls.encoding.value.trim() || null;
    offerColumns(await read("columns", posting(file, { encoding })));
  });
}

function offerColumns(found) {
  columns = found;
  const names = columns.map(({ name }) => name);
  const times = columns.filter(({ kind }) => kind !== "categorical").map(({ name }) => name);
  offerOptions("target", names, new Option(names.length ? "Pick one" : "Pick a table first", ""));
  offerOptions("group_by", names, new Option("No groups", ""));
  const shuffle = new Option("None: shuffle the rows (kfold)", SHUFFLE);
  offerOptions("order_by", times, new Option("Find it, if there is one", ""), shuffle);
  offerTicks("ignore", names);
  offerTicks("categorical", names);
  offerClasses();
  $("#about-columns").hidden = $("#categorical-field").hidden = !names.length;

  const { order_by, group_by, ignore } = choices;
  const chosen = [order_by, group_by, ...ignore].filter((value) => value && value !== SHUFFLE);
  const lacking = chosen.map(fromValue).filter((name) => !names.includes(name));
  $("#lacking").hidden = !lacking.length || !names.length;
  $("#lacking").textContent = `This table lacks ${listed(lacking)}, which you chose before. ` +
    "If a column has a new name, choose it again below.";
}

function offerClasses() {
  const target = columns.find(({ name }) => name === fromValue(controls.target.value));
  const classes = (controls.task.value !== "regression" && target?.two_classes) || [];
  offerOptions("positive_label", classes, new Option(`The default (${classes[1]})`, ""));
  $("#positive_label-field").hidden = !classes.length;
}

function offerOptions(key, values, ...first) {
  const options = new DocumentFragment();
  options.append(...first);
  for (const value of values) options.append(new Option(value, asValue(value)));
  controls[key].replaceChildren(options);
  controls[key].value = choices[key];
  controls[key].selectedIndex = Math.max(controls[key].selectedIndex, 0);
}

function offerTicks(name, names) {
  $(`#${name}`).replaceChildren();
  for (const text of names) {
    const value = asValue(text);
    const checked = choices[name].includes(value);
    const box = element("input", { type: "checkbox", name, value, checked });
    $(`#${name}`).append(element("label", {}, box, text));
  }
}

function chosenSpec() {
  const text = (key) => controls[key].value.trim() || undefined;
  const value = (key) => fromValue(text(key));
  const ticked = (key) => [...$(`#${key}`).querySelectorAll(":checked")].map((box) => fromValue(box.value));
  const { validation: given, ...other } = otherOptions(text("other") ?? "");
  const order = text("order_by") === SHUFFLE ? { method: "kfold" } : { order_by: value("order_by") };
  const validation = { ...order, group_by: value("group_by"), ...given };
  return {
    name: [...$("#file").files[0].name].slice(0, 200).join(""),
    target: value("target"),
    task: text("task"),
    positive_label: value("positive_label"),
    ignore: ticked("ignore").filter((name) => name !== value("target")),
    categorical: ticked("categorical"),
    // Even an empty one would keep the server from looking for a time column.
    validation: asValue(validation) === "{}" ? null : validation,
    metric: text("metric"),
    effort: text("effort"),
    missing: text("missing")?.split(";").map((word) => word.trim()),
    encoding: text("encoding"),
    save_model: true,
    ...other,
  };
}

function otherOptions(text) {
  try {
    return JSON.parse(text.startsWith("{") ? text : `{${text.replace(/[.,]$/, "")}}`);
  } catch {
    throw new Error("“Other options” is not JSON. Check its quotes, commas and brackets.");
  }
}

// Gives a notice or an error a link to each control that its advice names.
function linkAdvice(notice) {
  const message = notice.firstChild.textContent;
  for (const field of document.querySelectorAll("[data-advice]")) {
    if (!new RegExp(field.dataset.advice).test(message)) continue;
    const onclick = () => {
      if (location.search) go({});
      field.closest("details")?.toggleAttribute("open", true);
      const control = field.checkVisibility() ? field.querySelector("[name]") : $("#file");
      control.focus({ preventScroll: true });
      control.scrollIntoView({ block: "center" });
    };
    const title = `${field.querySelector("b").textContent} →`;
    notice.append(element("button", { type: "button", className: "quiet advice", onclick }, title));
  }
}

function restoreChoices() {
  for (const key of ["task", "metric", "effort", "missing", "encoding", "other"]) {
    controls[key].value = choices[key] ?? "";
  }
  offerColumns(columns);
}

// The form follows the report on show, or the next run would lose what that one left out.
function adoptChoices(job, { target, task, positive_label, ignore, categorical, validation }) {
  if (choices.job === job) return;
  const { order_by, group_by } = validation;
  for (const [key, value] of Object.entries({ target, positive_label, order_by, group_by })) {
    choices[key] = value === null ? "" : asValue(value);
  }
  Object.assign(choices, { job, task, ignore: ignore.map(asValue), categorical: categorical.map(asValue) });
  restoreChoices();
}
