// What is drawn over the picture: the mesh, the head's axes, the gaze and each face's number.

import { EDGES } from "./mesh.js";

const MINT = "#6ff0c8";
const GAZE = "#ffd24a";
const AXES = ["#ff6b61", "#7ee06a", "#6aa8ff"];
// Spans of the 68 points, and whether each is closed.
const STROKES = [[0, 17], [17, 22], [22, 27], [27, 31], [31, 36], [36, 42, 1], [42, 48, 1], [48, 60, 1], [60, 68, 1]];
const radians = (degrees) => (degrees * Math.PI) / 180;

/** A context that counts in CSS pixels, cleared. */
export function prepared(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
  if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return { context, width, height };
}

export function drawOverlay(canvas, result, { layers, mirror, chosen }) {
  const { context, width, height } = prepared(canvas);
  if (!result) return;
  const scale = Math.min(width / result.width, height / result.height);
  const place = ([x, y]) => [
    width / 2 + (mirror ? -scale : scale) * (x - result.width / 2),
    height / 2 + scale * (y - result.height / 2),
  ];
  const stroke = (lines, colour, thickness, opacity = 1) => {
    context.beginPath();
    for (const line of lines) line.forEach((p, at) => context[at ? "lineTo" : "moveTo"](...place(p)));
    Object.assign(context, { strokeStyle: colour, lineWidth: thickness, globalAlpha: opacity });
    context.stroke();
    context.globalAlpha = 1;
  };
  context.lineCap = context.lineJoin = "round";
  for (const face of result.faces) {
    drawFace(face, layers, stroke, face.box.width * scale);
    if (result.faces.length > 1) {
      const [x, y] = place([face.box.x + face.box.width / 2, face.box.y]);
      drawNumber(context, face.id, x, Math.max(y - 16, 14), face.id === chosen);
    }
  }
}

function drawFace(face, layers, stroke, shownWidth) {
  const { landmarks, outline, box, pose } = face;
  if (!landmarks && !outline) {
    const [right, bottom] = [box.x + box.width, box.y + box.height];
    return stroke([[[box.x, box.y], [right, box.y], [right, bottom], [box.x, bottom], [box.x, box.y]]], MINT, 1.5);
  }
  if (layers.mesh && landmarks) {
    const opacity = Math.min(0.2 + shownWidth / 550, 0.75);
    stroke(EDGES.map((ends) => ends.map((at) => landmarks[at])), MINT, 0.7, opacity);
  } else if (layers.mesh) {
    const lines = STROKES.map(([from, to, closed]) => [...outline.slice(from, to), ...(closed ? [outline[from]] : [])]);
    stroke(lines, MINT, 1.4, 0.9);
  }
  const from = ([x, y], [across, down], length) => [[x, y], [x + across * length, y + down * length]];
  if (layers.pose) {
    const nose = landmarks ? landmarks[4] : outline[30];
    axes(pose).forEach((axis, at) => stroke([from(nose, axis, box.width * (at < 2 ? 0.28 : 0.6))], AXES[at], 2.5));
  }
  if (layers.gaze && face.eyes.gaze) {
    const [yaw, pitch] = [face.eyes.gaze.yaw, face.eyes.gaze.pitch].map(radians);
    const towards = [Math.sin(yaw) * Math.cos(pitch), -Math.sin(pitch)];
    for (const [side, iris, corner] of [["right", 468, 36], ["left", 473, 42]]) {
      if ((face.eyes[side]?.iris_x ?? null) === null) continue;
      const eye = landmarks?.[iris] ?? [0, 1].map((n) => (outline[corner + 1][n] + outline[corner + 4][n]) / 2);
      stroke([from(eye, towards, box.width * 0.6)], GAZE, 2.5);
    }
  }
}

/** Where the head's sideways, upward and forward axes point in the picture. */
function axes(pose) {
  const [yaw, pitch, roll] = [pose.yaw, pose.pitch, pose.roll].map(radians);
  const { sin, cos } = Math;
  return [
    [cos(yaw), 0],
    [-sin(yaw) * sin(pitch), -cos(pitch)],
    [sin(yaw) * cos(pitch), -sin(pitch)],
  ].map(([x, y]) => [x * cos(roll) - y * sin(roll), x * sin(roll) + y * cos(roll)]);
}

function drawNumber(context, id, x, y, chosen) {
  context.beginPath();
  context.arc(x, y, 12, 0, 2 * Math.PI);
  context.fillStyle = chosen ? MINT : "#0c1016c0";
  context.fill();
  Object.assign(context, { font: "600 12px system-ui", textAlign: "center", textBaseline: "middle" });
  context.fillStyle = chosen ? "#0c1016" : "#fff";
  context.fillText(id, x, y + 1);
}
