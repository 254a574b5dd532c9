// One face over time: its events, emotion, action units and pose.

import { prepared } from "./overlay.js";

const LABELS_PX = 76;
const UNIT_PX = 13;
const UNITS_SHOWN = 6;
const EVENT_PX = 13;
const BAND_PX = 38;
const GAP_S = 0.6;
const LANES = {
  Eyes: ["blink", "wink", "flutter", "eyes_closed"],
  Brows: ["brow_raise", "brow_lower"],
  Smile: ["smile"],
  Speech: ["speaking"],
  Head: ["nod", "shake"],
};

export function clock(seconds) {
  return `${Math.floor(seconds / 60)}:${(Math.floor((seconds % 60) * 10) / 10).toFixed(1).padStart(4, "0")}`;
}

export class Timeline {
  #canvas;
  #keys;
  #emotions;
  #faces = new Map(); // By id: rows of intensities, scores and angles, with their times, and events.
  #picture = null;

  constructor(canvas, info) {
    this.#canvas = canvas;
    this.#keys = info.action_units;
    this.#emotions = info.emotions;
    const bands = info.emotions.length ? 2 : 1;
    canvas.style.height = `${5 * EVENT_PX + UNITS_SHOWN * UNIT_PX + bands * (BAND_PX + 6) + 24}px`;
  }

  clear() {
    this.#faces.clear();
    this.#picture = null;
  }

  add({ time, faces, events }) {
    for (const { id, action_units, emotion, pose } of faces) {
      if (!this.#faces.has(id)) this.#faces.set(id, { rows: [], events: [] });
      this.#faces.get(id).rows.push({
        time,
        units: Float32Array.from(this.#keys, ({ key }) => action_units[key]?.intensity ?? 0),
        scores: emotion && Float32Array.from(this.#emotions, (name) => emotion.scores[name]),
        pose,
      });
    }
    for (const event of events) this.#faces.get(event.face)?.events.push(event);
    this.#picture = null;
  }

  forgetBefore(time) {
    for (const [id, face] of this.#faces) {
      face.rows = face.rows.filter((row) => row.time >= time);
      face.events = face.events.filter((event) => event.end >= time);
      if (!face.rows.length) this.#faces.delete(id);
    }
  }

  /** The share of the span that lies left of a pointer. */
  shareAt(clientX) {
    const { left, width } = this.#canvas.getBoundingClientRect();
    return Math.min(Math.max((clientX - left - LABELS_PX) / (width - LABELS_PX), 0), 1);
  }

  draw(id, start, end, cursor) {
    const { context, width, height } = prepared(this.#canvas);
    if (!width) return;
    const style = getComputedStyle(this.#canvas);
    const colour = (name) => style.getPropertyValue(`--${name}`);
    const x = (time) => LABELS_PX + Math.max((time - start) / (end - start), 0) * (width - LABELS_PX);
    const key = [id, start, end, this.#canvas.width, colour("ink")].join();
    if (this.#picture?.key === key) context.drawImage(this.#picture.copy, 0, 0, width, height);
    else {
      this.#paint(context, this.#faces.get(id) ?? { rows: [], events: [] }, { x, width, colour });
      this.#paintAxis(context, { start, end, x, width, height, colour, live: cursor === undefined });
      if (cursor !== undefined) {
        const copy = new OffscreenCanvas(this.#canvas.width, this.#canvas.height);
        copy.getContext("2d").drawImage(this.#canvas, 0, 0);
        this.#picture = { key, copy };
      }
    }
    context.fillStyle = colour("ink");
    if (cursor !== undefined) context.fillRect(Math.min(x(cursor), width - 2), 0, 2, height - 16);
  }

  #paint(context, { rows, events }, { x, width, colour }) {
    let top = 0;
    Object.assign(context, { font: "11px Inter, system-ui", textBaseline: "middle", textAlign: "left" });
    const lane = (label, height, gap, paint) => {
      context.fillStyle = colour("soft");
      context.fillText(label, 0, top + (height - 2) / 2);
      context.fillStyle = colour("well");
      context.fillRect(LABELS_PX, top, width - LABELS_PX, height - 2);
      paint(top, height - 2);
      top += height + gap;
    };
    // One row to a pixel at most, each reaching to the next.
    const columns = [];
    rows.forEach((row, at) => {
      const left = Math.floor(x(row.time)), next = rows[at + 1]?.time;
      const right = next - row.time < GAP_S ? Math.floor(x(next)) : left + 2;
      if (right > left) columns.push({ ...row, left, span: right - left });
    });

    Object.entries(LANES).forEach(([label, kinds], at) =>
      lane(label, EVENT_PX, at === 4 ? 4 : 0, (y, height) => {
        context.fillStyle = colour("soft");
        for (const { kind, start, end } of events) {
          if (kinds.includes(kind)) context.fillRect(x(start), y, Math.max(x(end) - x(start), 2), height);
        }
      }),
    );
    if (this.#emotions.length) {
      const colours = this.#emotions.map(colour);
      lane("Emotion", BAND_PX, 4, (y, height) => {
        for (const { scores, left, span } of columns) {
          let level = y;
          scores?.forEach((score, at) => {
            context.fillStyle = colours[at];
            if (score > 0.01) context.fillRect(left, level, span, y + height - level);
            level += score * height;
          });
        }
      });
    }
    const totals = this.#keys.map((_, at) => columns.reduce((sum, { units }) => sum + units[at] ** 2, 0));
    const busiest = [...totals.keys()].sort((a, b) => totals[b] - totals[a]).slice(0, UNITS_SHOWN);
    busiest.sort((a, b) => a - b).forEach((at, row) =>
      lane(this.#keys[at].key, UNIT_PX, row === UNITS_SHOWN - 1 ? 4 : 0, (y, height) => {
        context.fillStyle = colour(this.#keys[at].region);
        for (const { units, left, span } of columns) {
          context.globalAlpha = Math.min(units[at] / 4, 1);
          if (units[at] > 0.15) context.fillRect(left, y, span, height);
        }
        context.globalAlpha = 1;
      }),
    );
    const angles = ["yaw", "pitch", "roll"];
    const reach = Math.max(10, ...columns.flatMap(({ pose }) => angles.map((name) => Math.abs(pose?.[name] ?? 0))));
    lane(`Pose ±${Math.ceil(reach / 10) * 10}°`, BAND_PX, 0, (y, height) => {
      for (const name of angles) {
        context.beginPath();
        columns.forEach(({ pose, left }, at) => {
          const before = columns[at - 1], joined = before?.pose && before.left + before.span >= left;
          const level = y + (height / 2) * (1 - pose?.[name] / (Math.ceil(reach / 10) * 10));
          if (pose) context[joined ? "lineTo" : "moveTo"](left, level);
        });
        Object.assign(context, { strokeStyle: colour(name), lineWidth: 1.4 });
        context.stroke();
      }
    });
  }

  #paintAxis(context, { start, end, x, width, height, colour, live }) {
    context.fillStyle = colour("soft");
    const parts = width > 500 ? 4 : 2;
    for (let part = 0; part <= parts; part++) {
      const time = start + ((end - start) * part) / parts;
      context.textAlign = part === 0 ? "left" : part === parts ? "right" : "center";
      const ago = part === parts ? "now" : `${Math.round(end - time)} s ago`;
      context.fillText(live ? ago : clock(time), x(time), height - 7);
    }
  }
}
