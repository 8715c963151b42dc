"use strict";
const map = document.getElementById("map");
const view = JSON.parse(map.dataset.view);
const [stage, sheet, under, over, pin, scale, ruleMenu] = [
  ".stage", ".sheet", ".under", ".over", ".pin", ".scale", "select",
].map((selector) => map.querySelector(selector));
const pictureOf = (name) => map.querySelector(`[data-layer="${name}"] img`);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// Places on the scene are fractions (u, v) of its width and height. This one lies at the middle of the stage.
let centre = { u: 0.5, v: 0.5 };
let zoom = 1;

function sheetSize() {
  const width = zoom * Math.min(stage.clientWidth, stage.clientHeight * view.aspect);
  return { width, height: width / view.aspect };
}

function draw() {
  const { width, height } = sheetSize();
  const keepInView = (place, shown) => (shown >= 1 ? 0.5 : clamp(place, shown / 2, 1 - shown / 2));
  centre = { u: keepInView(centre.u, stage.clientWidth / width), v: keepInView(centre.v, stage.clientHeight / height) };
  Object.assign(sheet.style, {
    width: `${width}px`,
    height: `${height}px`,
    left: `${stage.clientWidth / 2 - centre.u * width}px`,
    top: `${stage.clientHeight / 2 - centre.v * height}px`,
  });
  stage.classList.toggle("zoomed", zoom > 1);
  sheet.classList.toggle("enlarged", width > view.preview);
  if (view.metres && width) drawScale(view.metres / width);
}

function drawScale(metresPerPixel) {
  const longest = 130 * metresPerPixel;
  const decade = 10 ** Math.floor(Math.log10(longest));
  const metres = decade * [5, 2, 1].find((factor) => factor * decade <= longest);
  scale.style.width = `${metres / metresPerPixel}px`;
  scale.textContent = metres >= 1000 ? `${metres / 1000} km` : `${+metres.toPrecision(1)} m`;
}

function placeUnder({ clientX, clientY }) {
  const box = sheet.getBoundingClientRect();
  return { u: (clientX - box.left) / box.width, v: (clientY - box.top) / box.height };
}

function zoomBy(factor, fixed = centre) {
  const before = zoom;
  zoom = clamp(zoom * factor, 1, 32);
  const kept = before / zoom;
  centre = { u: fixed.u + (centre.u - fixed.u) * kept, v: fixed.v + (centre.v - fixed.v) * kept };
  draw();
}

function panBy(right, down) {
  const { width, height } = sheetSize();
  centre = { u: centre.u - right / width, v: centre.v - down / height };
  draw();
}

function mark({ u, v }) {
  pin.hidden = u < 0 || u > 1 || v < 0 || v > 1;
  Object.assign(pin.style, { left: `${100 * u}%`, top: `${100 * v}%` });
  const [[a, b, c], [d, e, f]] = view.toMap;
  const [x, y] = [a * u + b * v + c, d * u + e * v + f].map((value) => value.toFixed(view.decimals));
  map.querySelector("output").textContent = pin.hidden ? "" : `x ${x}, y ${y}`;
}

function visit(x, y) {
  const [[a, b, c], [d, e, f]] = view.fromMap;
  centre = { u: a * x + b * y + c, v: d * x + e * y + f };
  zoom = Math.max(zoom, 5);
  mark(centre);
  draw();
}

function show(name) {
  over.src = pictureOf(name).src;
  over.alt = pictureOf(name).alt;
  for (const figure of map.querySelectorAll("figure")) figure.classList.toggle("shown", figure.dataset.layer === name);
  for (const button of map.querySelectorAll("nav button")) button.ariaPressed = button.dataset.show === name;
  if (ruleMenu) ruleMenu.value = ruleMenu.classList.toggle("shown", name.startsWith("rule-")) ? name : "";
}

// One pointer drags, two pinch, and one that hardly moves is a click.
const pointers = new Map();
let dragged = 0;
stage.onpointerdown = (event) => {
  if (event.target !== stage) return;
  stage.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, event);
  dragged = 0;
};
stage.onpointermove = (event) => {
  const last = pointers.get(event.pointerId);
  if (!last) return;
  const distance = (p, q) => Math.hypot(p.clientX - q.clientX, p.clientY - q.clientY);
  const other = [...pointers.values()].find((pointer) => pointer !== last);
  if (other) zoomBy(distance(event, other) / (distance(last, other) || 1), placeUnder(other));
  else panBy(event.clientX - last.clientX, event.clientY - last.clientY);
  dragged += distance(event, last);
  pointers.set(event.pointerId, event);
};
stage.onpointerup = (event) => {
  if (pointers.delete(event.pointerId) && dragged < 4) mark(placeUnder(event));
};
stage.onpointercancel = (event) => pointers.delete(event.pointerId);
stage.onwheel = (event) => {
  // Until the map has been clicked, the wheel scrolls the page.
  if (!event.ctrlKey && !stage.matches(":focus-within")) return;
  const before = zoom;
  zoomBy(2 ** (-event.deltaY / 300), placeUnder(event));
  if (zoom !== before) event.preventDefault();
};
stage.onkeydown = (event) => {
  const pan = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
  const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
  if (pan) panBy(...pan);
  if (factor) zoomBy(factor);
  if (pan || factor) event.preventDefault();
};
document.onclick = (event) => {
  const { dataset, hash } = event.target;
  if (hash) {
    event.preventDefault(); // Inside a notebook's frame, following the link would load the notebook.
    map.scrollIntoView();
  }
  if (dataset.show) show(dataset.show);
  if (dataset.zoom) zoomBy(Number(dataset.zoom));
  if (dataset.place) visit(...dataset.place.split(" ").map(Number));
};
map.querySelector("input").oninput = (event) => (over.style.opacity = event.target.value);
ruleMenu?.addEventListener("change", () => show(ruleMenu.value));

map.classList.add("live");
if (pictureOf("image")) under.src = pictureOf("image").src;
show("classes");
draw();
new ResizeObserver(draw).observe(stage);
