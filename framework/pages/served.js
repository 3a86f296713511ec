// Sends what was typed or dropped as it is. The server reads it, and answers with a piece of the page.
const [form, answer, note, chooser, preview] = ["form", "#answer", "#status", "#files", "#preview"]
  .map(name => document.querySelector(name));
const imageField = form.querySelector("[type=file]"), mostBytes = Number(form.dataset.mostBytes);
const LONGEST_SIDE = 1024;
let asking = new AbortController(), image = "";

function reset() {
  asking.abort();
  asking = new AbortController();
  answer.replaceChildren();
  setBusy(false);
}

function setBusy(busy) {
  answer.ariaBusy = busy;
  note.textContent = busy ? "Working…" : "";
}

function refuse(text) {
  answer.replaceChildren(Object.assign(document.createElement("p"), {className: "error", textContent: text}));
}

// A phone's photograph is far larger than any model reads, so it is made smaller before it is sent.
async function contentOf(file) {
  const bitmap = file.type.startsWith("image/") && await createImageBitmap(file).catch(() => null);
  const scale = bitmap ? LONGEST_SIDE / Math.max(bitmap.width, bitmap.height) : 1;
  if (scale < 1) {
    const [width, height] = [bitmap.width, bitmap.height].map(side => Math.ceil(side * scale));
    const canvas = Object.assign(document.createElement("canvas"), {width, height});
    const pen = Object.assign(canvas.getContext("2d"), {fillStyle: "white", imageSmoothingQuality: "high"});
    pen.fillRect(0, 0, width, height);
    pen.drawImage(bitmap, 0, 0, width, height);
    return canvas.toDataURL("image/jpeg", 0.95);
  }
  if (file.size > mostBytes) throw new RangeError();
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), {onload: () => resolve(reader.result), onerror: reject});
    reader.readAsDataURL(file);
  });
}

async function valuesOf(group) {
  const values = [];
  for (const field of form.querySelectorAll(`[data-${group}]`)) {
    values.push([field.dataset[group], field === imageField ? await image : field.value]);
  }
  return Object.fromEntries(values);
}

async function ask(dropped = []) {
  reset();
  const {signal} = asking;
  let problem = "The file cannot be read.";
  setBusy(true);
  try {
    const files = [], entries = dropped.length ? {} : await valuesOf("entry");
    for (const file of dropped) files.push({name: file.name, content: await contentOf(file)});
    const body = new Blob([JSON.stringify({entries, files, options: await valuesOf("option")})]);
    if (body.size > mostBytes) throw new RangeError();
    problem = "The server does not answer. It may have been stopped.";
    const response = await fetch("answer", {method: "POST", headers: {"Content-Type": "application/json"}, body, signal});
    problem = "The server could not handle this. Its log may say why.";
    const result = await response.json();
    if (signal.aborted) return;
    if (response.ok) answer.innerHTML = result.html; else refuse(result.detail);
  } catch (error) {
    if (signal.aborted) return;
    const most = (0.75 * mostBytes / 1e6).toLocaleString("en", {maximumSignificantDigits: 2});
    refuse(error instanceof RangeError ? `That is too large. This server takes about ${most} MB at a time.` : problem);
  }
  setBusy(false);
  answer.firstElementChild.scrollIntoView({block: "nearest"});
}

async function showImage(content) {
  image = content;
  preview.hidden = true;
  const source = await Promise.resolve(content).catch(() => "");
  if (source && image === content) Object.assign(preview, {src: source, onload: () => preview.hidden = false});
}

form.oninput = reset;
form.onsubmit = event => { event.preventDefault(); ask(); };
form.onkeydown = event => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) { event.preventDefault(); ask(); }
};
if (imageField) imageField.onchange = () => {
  showImage(imageField.files.length ? contentOf(imageField.files[0]) : "");
  if (image) ask(); else reset();
};
if (chooser) chooser.onchange = () => { take([...chooser.files]); chooser.value = ""; };

function fill(entries) {
  for (const field of form.querySelectorAll("[data-entry]")) {
    const value = entries[field.dataset.entry] ?? "";
    field.value = field === imageField ? "" : value;
    if (field === imageField) showImage(value);
  }
}

function take(files) {
  if (files.length) { fill({}); ask(files); }
}

for (const button of document.querySelectorAll("[data-entries]")) {
  button.onclick = () => { fill(JSON.parse(button.dataset.entries)); ask(); };
}
document.ondragover = event => { if (event.dataTransfer.types.includes("Files")) event.preventDefault(); };
document.ondrop = event => {
  const {files} = event.dataTransfer;
  if (files.length) event.preventDefault();
  if (imageField && files.length === 1) { imageField.files = files; imageField.onchange(); } else take([...files]);
};
