// The browser's half of canvas.py. It draws what the kernel sends and reports gestures; labels live in Python.

const LAYERS = ["photo", "overlay", "paint", "detail"];
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const GRAB = 9; // screen pixels within which a vertex is hit
const PATIENCE = 3000; // milliseconds before an action counts as not saved

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const middle = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
const midpoints = (points) => (points.length < 3 ? [] : points.map((p, i) => middle(p, points[(i + 1) % points.length])));

class View {
  constructor(model, el) {
    this.model = model;
    this.el = el;
    el.classList.add("wheatnb-canvas");
    el.innerHTML = `<canvas tabindex="0" aria-label="Picture"></canvas>
      <div class="wheatnb-warning" role="alert" hidden>Not saved yet: the kernel is busy or has stopped.
      If it was restarted, run the notebook again to go on.</div>
      <div class="wheatnb-zoom"><button title="Zoom in (+)">+</button><button title="Zoom out (-)">−</button><button title="Whole picture (f)">Fit</button></div>`;
    [this.canvas, this.warning] = el.children;
    this.context = this.canvas.getContext("2d");
    this.pictures = {};
    this.scale = 1;
    this.origin = [0, 0];
    this.pointers = new Map();
    this.corners = []; // of the polygon being drawn
    this.pending = []; // events that the kernel has not yet handled
    this.name = Math.random().toString(36).slice(2);
    this.sent = 0;
    this.updates = Promise.resolve();
    this.listeners = new AbortController();
    this.follow();
    this.listen();
  }

  get(name) {
    return this.model.get(name);
  }

  // Decoding takes time, so changes queue up to appear in the order in which the kernel made them.
  follow() {
    const follow = (name, apply) => {
      const queue = () => {
        const value = this.get(name);
        this.updates = this.updates.then(() => apply(value)).catch(console.error).then(() => this.redraw());
      };
      this.model.on(`change:${name}`, queue);
      queue();
    };
    for (const name of LAYERS) follow(name, (layer) => this.load(name, layer));
    for (const name of ["target", "brush_size", "brush_colour", "blink"]) follow(name, () => {});
    follow("shapes", (shapes) => (this.shapes = structuredClone(shapes)));
    follow("height", (height) => (this.el.style.height = `${height}px`));
    follow("window", () => this.show(this.get("window")));
    follow("tool", (tool) => {
      this.corners = [];
      this.canvas.style.cursor = tool === "pan" ? "grab" : "crosshair";
    });
    follow("handled", (id) => this.pending.splice(0, this.pending.findIndex((event) => event.id === id) + 1));
    this.clock = setInterval(() => {
      this.warning.hidden = !this.stalled();
      this.blinked = this.get("blink") && !this.blinked;
      if (this.get("blink")) this.redraw();
    }, 500);
  }

  async load(name, layer) {
    const old = this.pictures[name];
    this.pictures[name] = layer.data && { ...layer, bitmap: await createImageBitmap(new Blob([layer.data])) };
    old?.bitmap.close();
    if (name === "photo" && `${layer.frame} ${layer.box}` !== `${old?.frame} ${old?.box}`) {
      this.corners = [];
      this.show(this.get("window"));
    }
  }

  listen() {
    const on = (target, type, handle, capture = false) =>
      target.addEventListener(type, handle, { signal: this.listeners.signal, passive: false, capture });
    on(this.canvas, "pointerdown", (event) => this.press(event));
    on(this.canvas, "pointermove", (event) => this.move(event));
    on(this.canvas, "pointerup", (event) => this.release(event));
    on(this.canvas, "pointercancel", (event) => this.release(event));
    on(this.canvas, "pointerleave", () => this.redraw((this.cursor = null)));
    on(this.canvas, "dblclick", () => this.closePolygon());
    on(this.canvas, "contextmenu", (event) => this.consume(event));
    on(this.canvas, "wheel", (event) => {
      if (document.activeElement !== this.canvas && !event.ctrlKey) return; // the page scrolls past
      this.consume(event);
      this.zoom(Math.exp(-Math.max(-60, Math.min(60, event.deltaY * (event.ctrlKey ? 3 : 1))) / 250), this.onScreen(event));
    });
    const [zoomIn, zoomOut, fit] = this.el.querySelectorAll("button");
    on(zoomIn, "click", () => this.zoom(1.5));
    on(zoomOut, "click", () => this.zoom(1 / 1.5));
    on(fit, "click", () => this.show([]));
    this.sizes = new ResizeObserver(() => {
      // Keys count anywhere in the panel. JupyterLab would take them as orders to cut or convert the cell.
      const panel = this.el.closest(".wheatnb-panel") ?? this.el;
      if (this.el.isConnected && panel !== this.panel) {
        this.panel = panel;
        panel.dataset.lmSuppressShortcuts = "true";
        panel.tabIndex = -1;
        on(panel, "keydown", (event) => this.key(event), true);
        on(panel, "keyup", (event) => event.key === " " && (this.spaceHeld = false));
        on(panel, "focusout", () => (this.spaceHeld = false));
      }
      if (this.framed) this.show(this.framed);
      this.draw();
    });
    this.sizes.observe(this.canvas);
  }

  close() {
    this.listeners.abort();
    this.sizes.disconnect();
    clearInterval(this.clock);
  }

  consume(event) {
    event.preventDefault();
    event.stopPropagation();
  }

  send(event) {
    const id = `${this.name}-${++this.sent}`;
    const message = { ...event, id, frame: this.pictures.photo?.frame };
    this.pending.push({ ...message, time: Date.now() });
    try {
      this.model.send(message);
    } catch {
      this.pending[0].time = 0; // the kernel has gone, which the warning says
    }
  }

  stalled() {
    return this.pending.length > 0 && Date.now() - this.pending[0].time > PATIENCE;
  }

  // Zoom and pan

  onScreen(event) {
    const bounds = this.canvas.getBoundingClientRect();
    return [event.clientX - bounds.left, event.clientY - bounds.top];
  }

  toPicture([x, y]) {
    return [(x - this.origin[0]) / this.scale, (y - this.origin[1]) / this.scale];
  }

  show(box) {
    this.framed = box;
    const [x, y, width, height] = box.length ? box : (this.pictures.photo?.box ?? [0, 0, 1, 1]);
    const { clientWidth, clientHeight } = this.canvas;
    if (!clientWidth || !clientHeight) return;
    this.scale = Math.min(clientWidth / width, clientHeight / height);
    this.origin = [clientWidth / 2 - (x + width / 2) * this.scale, clientHeight / 2 - (y + height / 2) * this.scale];
    this.redraw();
  }

  pan(right, down) {
    this.framed = null;
    this.origin = [this.origin[0] + right, this.origin[1] + down];
    this.redraw();
  }

  zoom(factor, about = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2]) {
    const [x, y] = this.toPicture(about);
    const change = Math.max(0.02, Math.min(80, this.scale * factor)) - this.scale;
    this.scale += change;
    this.pan(-x * change, -y * change);
  }

  // Gestures

  key(event) {
    if (event.target.matches("input[type=text], textarea, [contenteditable=true]")) {
      if (event.key === "Enter") setTimeout(() => this.canvas.focus({ preventScroll: true }));
      return;
    }
    const control = event.ctrlKey || event.metaKey;
    // The digit row gives digits on every layout, also on those that need Shift for them.
    const digit = /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1];
    const plain = "+-[]?".includes(event.key) ? event.key : (digit ?? (event.key.length > 1 ? event.key : event.key.toLowerCase()));
    const name = control ? `Ctrl+${event.shiftKey ? "Shift+" : ""}${plain}` : plain;
    const onCanvas = event.target === this.canvas;
    if (this.corners.length && ["Enter", "Escape", "Backspace"].includes(name)) {
      if (name === "Enter") this.closePolygon();
      else this.corners.splice(name === "Escape" ? 0 : -1);
    } else if (name === "Enter" && !onCanvas) return;
    else if (this.get("shortcuts").includes(name)) {
      if (!this.stalled() && !(event.repeat && digit)) this.send({ type: "key", key: name });
    } else if (name === "+" || name === "=") this.zoom(1.5);
    else if (name === "-") this.zoom(1 / 1.5);
    else if (name === "f") this.show([]);
    else if (name in ARROWS && onCanvas) this.pan(...ARROWS[name].map((sign) => 60 * sign));
    else if (name === " " && onCanvas) this.spaceHeld = true;
    else return;
    this.consume(event);
    this.redraw();
  }

  press(event) {
    this.canvas.focus({ preventScroll: true });
    this.canvas.setPointerCapture(event.pointerId);
    const at = this.onScreen(event);
    this.pointers.set(event.pointerId, at);
    const tool = this.get("tool");
    // A second finger turns a stroke into a pinch. While nothing is being saved, no new work is taken.
    if (this.pointers.size > 1 || event.button > 0 || this.spaceHeld || tool === "pan" || this.stalled()) {
      this.gesture = { type: "pan" };
    } else if (tool === "brush") {
      const points = [this.toPicture(at)];
      this.gesture = { type: "stroke", points, size: this.get("brush_size"), colour: this.get("brush_colour") };
    } else {
      this.gesture = (tool === "edit" && this.grab(this.toPicture(at), event.shiftKey)) || { type: "click", at };
    }
    this.redraw();
  }

  // The vertex of the selected shape under a point, or a new one in the middle of an edge.
  grab(xy, remove) {
    const shape = this.shapes.find((one) => one.selected);
    if (!shape) return null;
    const points = [...shape.points];
    const gaps = [...points, ...midpoints(points)].map((p, i) => distance(p, xy) * this.scale + (i < points.length ? 0 : GRAB / 2));
    let index = gaps.indexOf(Math.min(...gaps));
    if (gaps[index] > GRAB) return null;
    if (index >= points.length) {
      index -= points.length - 1;
      points.splice(index, 0, xy);
    } else if (remove && points.length > 3) {
      points.splice(index, 1);
      return { type: "reshape", shape, points, moved: true };
    }
    return { type: "reshape", shape, points, index, from: xy };
  }

  move(event) {
    const at = this.onScreen(event);
    const [last, gesture] = [this.pointers.get(event.pointerId), this.gesture];
    this.cursor = this.toPicture(at);
    if (last && gesture) {
      this.pointers.set(event.pointerId, at);
      if (gesture.type === "click" && distance(at, gesture.at) > GRAB / 2) gesture.type = "pan";
      if (gesture.type === "stroke") gesture.points.push(this.cursor);
      if (gesture.type === "reshape" && gesture.from) {
        gesture.points[gesture.index] = this.cursor;
        gesture.moved ||= distance(this.cursor, gesture.from) * this.scale > 2;
      }
      if (gesture.type === "pan") {
        const other = [...this.pointers].find(([id]) => id !== event.pointerId)?.[1];
        this.pan((at[0] - last[0]) / this.pointers.size, (at[1] - last[1]) / this.pointers.size);
        if (other) this.zoom(distance(at, other) / (distance(last, other) || 1), middle(at, other));
      }
    }
    this.redraw();
  }

  release(event) {
    this.pointers.delete(event.pointerId);
    const gesture = event.type === "pointerup" ? this.gesture : null;
    if (!this.pointers.size) this.gesture = null;
    const xy = this.toPicture(this.onScreen(event));
    if (gesture?.type === "stroke") this.send(gesture);
    if (gesture?.type === "reshape" && gesture.moved) {
      this.send({ type: "reshape", was: gesture.shape.points, points: gesture.points });
      gesture.shape.points = gesture.points;
    } else if (gesture?.type === "click" && this.get("tool") === "polygon") {
      const near = (corner) => corner && distance(corner, xy) * this.scale < GRAB / 2;
      if (near(this.corners[0])) this.closePolygon();
      else if (!near(this.corners.at(-1))) this.corners.push(xy);
    } else if (gesture?.type === "click" || gesture?.type === "reshape") this.send({ type: "click", xy });
    this.redraw();
  }

  closePolygon() {
    if (this.corners.length > 2) this.send({ type: "polygon", points: this.corners });
    this.corners = [];
  }

  // Drawing

  redraw() {
    this.request ??= requestAnimationFrame(() => {
      this.request = null;
      this.draw();
    });
  }

  line(points, colour, width, closed = false) {
    const context = this.context;
    context.beginPath();
    for (const point of [points[0], ...points]) context.lineTo(...point);
    if (closed) context.closePath();
    Object.assign(context, { strokeStyle: colour, lineWidth: width, lineCap: "round", lineJoin: "round" });
    context.stroke();
  }

  // A line whose width is in screen pixels, edged so that it shows on any photo.
  edged(points, colour, width, closed = false) {
    this.line(points, "#000a", (width + 1.5) / this.scale, closed);
    this.line(points, colour, width / this.scale, closed);
  }

  draw() {
    const { canvas, context, scale, gesture } = this;
    const density = window.devicePixelRatio;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * density));
    if (!width || !height) return; // hidden, as in another tab
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.resetTransform();
    context.clearRect(0, 0, width, height);
    context.setTransform(scale * density, 0, 0, scale * density, this.origin[0] * density, this.origin[1] * density);
    for (const name of LAYERS) {
      const layer = this.pictures[name];
      if (!layer || (name === "overlay" && this.blinked)) continue;
      context.imageSmoothingEnabled = (scale * layer.box[2]) / layer.bitmap.width < 3;
      context.drawImage(layer.bitmap, ...layer.box);
    }
    for (const event of [...this.pending, gesture]) {
      if (event?.type === "stroke") this.line(event.points, event.colour, event.size);
    }
    for (const shape of this.shapes ?? []) this.drawShape(shape, shape === gesture?.shape ? gesture.points : shape.points);
    if (this.corners.length) this.edged([...this.corners, this.cursor ?? this.corners.at(-1)], "white", 1.5);
    for (const corner of this.corners) this.edged([corner], "white", 6);
    if (this.get("target").length) this.drawTarget(...this.get("target"));
    if (this.cursor && this.get("tool") === "brush") {
      const [[x, y], radius] = [this.cursor, this.get("brush_size") / 2];
      const ring = Array.from({ length: 32 }, (_, i) => [x + radius * Math.cos((i * Math.PI) / 16), y + radius * Math.sin((i * Math.PI) / 16)]);
      this.edged(ring, "white", 1, true);
    }
    Object.assign(canvas.dataset, { view: JSON.stringify([scale, ...this.origin]), pending: this.pending.length });
  }

  drawShape(shape, points) {
    const context = this.context;
    this.edged(points, shape.selected ? "white" : shape.colour, points.length === 1 ? 8 : shape.selected ? 2 : 1.5, true);
    if (shape.selected && this.get("tool") === "edit") for (const point of points) this.edged([point], "white", 5);
    if (shape.text) {
      const [x, y] = [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
      context.save();
      context.translate(x, y);
      context.scale(1 / this.scale, 1 / this.scale);
      Object.assign(context, { font: "bold 14px sans-serif", textAlign: "center", textBaseline: "middle" });
      Object.assign(context, { lineWidth: 3, strokeStyle: "black", fillStyle: "white" });
      context.strokeText(shape.text, 0, 0);
      context.fillText(shape.text, 0, 0);
      context.restore();
    }
  }

  // Cross-hairs that leave the pixel and its neighbours in view.
  drawTarget(x, y) {
    const gap = Math.max(3, 10 / this.scale);
    for (const [right, down] of Object.values(ARROWS)) {
      const at = (reach) => [x + 0.5 + right * reach, y + 0.5 + down * reach];
      this.edged([at(gap), at(gap + 36 / this.scale)], "#f0e442", 2);
    }
    const rim = 1.5 / this.scale;
    this.line([[x - rim, y - rim], [x + 1 + rim, y - rim], [x + 1 + rim, y + 1 + rim], [x - rim, y + 1 + rim]], "#f0e442", rim, true);
  }
}

export default {
  render({ model, el }) {
    const view = new View(model, el);
    return () => view.close();
  },
};
