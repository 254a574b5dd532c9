// The bars and figures of one face.

const REASONS = {
  no_landmarks: "The mesh does not fit this face, so only its place is known.",
  too_small: "The face is too small to read. Move closer.",
  blurred: "The face is too blurred to read.",
  too_dark: "The face is too dark to read. Add light.",
  too_bright: "The face is too bright to read.",
  turned_away: "The head is turned too far to read the face.",
  side_turned_away: "One side is turned away, so only the other is read.",
  upper_face_hidden: "The eyes or brows are covered, so they are not read.",
  lower_face_hidden: "The mouth is covered, so the lower face is not read.",
  out_of_frame: "Part of the face is outside the picture.",
  eyes_closed: "An eye is closed, so its gaze is not read.",
};
const signed = (degrees) => `${Math.round(degrees) > 0 ? "+" : ""}${Math.round(degrees)}°`;
const share = (eye) => (eye ? `${Math.round(100 * eye.openness)}%` : "–");
const FIGURES = {
  Yaw: ({ pose }) => pose && signed(pose.yaw),
  Pitch: ({ pose }) => pose && signed(pose.pitch),
  Roll: ({ pose }) => pose && signed(pose.roll),
  "Eyes open, L / R": ({ eyes }) => `${share(eyes.left)} / ${share(eyes.right)}`,
  Gaze: ({ eyes: { gaze } }) => gaze && `${signed(gaze.yaw)}, ${signed(gaze.pitch)}`,
  Distance: ({ pose }) => pose && `${Math.round(pose.z / 10)} cm`,
};

export const $ = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

class Meter {
  constructor(parent, label, colour, bars, most) {
    this.bars = Array.from({ length: bars }, () => element("i", ""));
    this.value = element("span", "", "–");
    this.track = element("span", "track", ...this.bars);
    this.track.style.setProperty("--colour", `var(--${colour})`);
    this.row = element("div", "meter", element("span", "", ...label), this.track, this.value);
    this.most = most;
    parent.append(this.row);
  }

  show(levels, text, on) {
    this.bars.forEach((bar, at) => (bar.style.transform = `scaleX(${(levels[at] ?? 0) / this.most})`));
    setText(this.value, text ?? "–");
    this.row.className = `meter${on ? " on" : ""}${text ? "" : " unseen"}`;
  }
}

export class Panel {
  #units;
  #emotions;
  #figures;
  #ids = "";
  #onChoose;

  constructor(info, onChoose) {
    this.#onChoose = onChoose;
    $("emotion").hidden = !info.emotions.length;
    this.#emotions = info.emotions.map((name) => [name, new Meter($("emotions"), [name], name, 1, 1)]);
    this.#units = info.action_units.map((unit) => [
      unit,
      new Meter($(unit.region), [element("b", "", unit.key), unit.name], unit.region, 1 + unit.sided, 5),
    ]);
    this.#figures = Object.entries(FIGURES).map(([name, read]) => {
      const value = element("dd", "", "–");
      $("figures").append(element("div", "", element("dt", "", name), value));
      return [read, value];
    });
  }

  show(result, face) {
    const count = result?.faces.length;
    setText($("title"), face ? (count > 1 ? `Face ${face.id} of ${count}` : "Face") : result ? "No face in view" : "No face yet");
    const code = face?.facs === "" ? "No action unit" : (face?.facs ?? "");
    setText($("facs"), code + (face?.baseline ? " · against your neutral face" : ""));
    this.#showChoices(result?.faces ?? [], face);
    const reasons = (face?.quality.issues ?? []).flatMap((issue) => REASONS[issue] ?? []);
    if ($("issues").textContent !== reasons.join("")) {
      $("issues").replaceChildren(...reasons.map((reason) => element("li", "", reason)));
    }
    for (const [name, meter] of this.#emotions) {
      const score = face?.emotion?.scores[name];
      meter.show([score], face?.emotion && `${Math.round(100 * score)}%`, face?.emotion?.label === name);
    }
    for (const [{ key, sided }, meter] of this.#units) {
      const unit = face?.action_units[key];
      meter.show(sided ? [unit?.left, unit?.right] : [unit?.intensity], unit?.intensity.toFixed(1), unit?.present);
    }
    for (const [read, node] of this.#figures) setText(node, (face && read(face)) || "–");
  }

  #showChoices(faces, face) {
    const ids = faces.length > 1 ? faces.map(({ id }) => id).sort((a, b) => a - b) : [];
    if (this.#ids !== String(ids)) {
      this.#ids = String(ids);
      const button = (id) => Object.assign(element("button", "", id), { onclick: () => this.#onChoose(id) });
      $("faces").replaceChildren(...ids.map(button));
    }
    for (const button of $("faces").children) {
      button.setAttribute("aria-pressed", button.textContent === String(face?.id));
    }
  }
}
