// The page: its key, its controls, and the one source that it shows at a time.

import { Mien } from "./mien.js";
import { drawOverlay } from "./overlay.js";
import { $, Panel, setText } from "./panel.js";
import { showCamera, showPhoto, showVideo } from "./sources.js";
import { Timeline } from "./timeline.js";

const PHOTO = /\.(jpe?g|png|webp|heic|heif|avif|bmp|tiff?)$/i;

class Page {
  mien = new Mien({ url: new URL(".", location), key: sessionStorage.getItem("mien-key") });
  baseline = null;
  // The source sets these three.
  mirror = false;
  picture = null;
  rebase = null;
  #source = new AbortController();
  #panel;
  #result = null;
  #span = null;
  #chosen = null;
  #drawing = false;

  say(text) {
    setText($("message"), text);
    $("message").hidden = !text;
  }

  guarded(action) {
    return async (event) => {
      try {
        this.say("");
        await action(event);
      } catch (error) {
        if (error.name !== "AbortError") this.say(error.message);
        if (error.code === "unauthorized") await this.connect().catch(({ message }) => this.say(message));
      }
    };
  }

  async connect() {
    let info;
    while (!info) {
      try {
        info = await this.mien.info();
      } catch (error) {
        if (error.code !== "unauthorized") throw error;
        await this.#askForKey();
      }
    }
    this.say("");
    this.timeline ??= new Timeline($("timeline"), info);
    this.#panel ??= new Panel(info, (id) => ((this.#chosen = id), this.draw()));
  }

  async #askForKey() {
    const hint = this.mien.key ? "That key was refused. Enter" : "Enter";
    setText($("key-hint"), `${hint} one of its MIEN_API_KEYS. It is kept until this tab closes.`);
    $("key").value = "";
    $("key-dialog").showModal();
    await new Promise((resolve) => $("key-dialog").addEventListener("close", resolve, { once: true }));
    sessionStorage.setItem("mien-key", (this.mien.key = $("key").value.trim()));
  }

  stop() {
    this.#source.abort();
    this.#source = new AbortController();
    [this.mirror, this.picture, this.rebase, this.#chosen] = [false, null, null, null];
    this.timeline?.clear();
    $("welcome").hidden = false;
    this.show(null);
  }

  async start(source, file) {
    if (!this.#panel) await this.connect();
    this.stop();
    const { signal } = this.#source;
    $("welcome").hidden = true;
    try {
      await source(this, signal, file);
    } catch (error) {
      if (signal.aborted) return;
      this.stop();
      throw error;
    }
  }

  open(file) {
    const isPhoto = PHOTO.test(file.name) || (file.type.startsWith("image/") && file.type !== "image/gif");
    return this.start(isPhoto ? showPhoto : showVideo, file);
  }

  async setBaseline(baseline) {
    this.baseline = baseline;
    $("forget").hidden = !baseline;
    await this.rebase?.();
  }

  /** `span` is the timeline's start, end and cursor. */
  show(result, span = null) {
    [this.#result, this.#span] = [result, span];
    this.draw();
  }

  draw() {
    if (this.#drawing || !this.#panel) return;
    this.#drawing = true;
    requestAnimationFrame(() => {
      this.#drawing = false;
      const faces = this.#result?.faces ?? [];
      const face = faces.find(({ id }) => id === this.#chosen) ?? faces[0];
      this.#chosen = face?.id ?? this.#chosen;
      const layers = Object.fromEntries([...$("layers").elements].map((box) => [box.name, box.checked]));
      drawOverlay($("overlay"), this.#result, { layers, mirror: this.mirror, chosen: this.#chosen });
      this.#panel.show(this.#result, face);
      $("neutral").disabled = !face;
      if (this.#span) this.timeline.draw(this.#chosen, ...this.#span);
    });
  }
}

const page = new Page();
const on = (target, type, action) => target.addEventListener(type, page.guarded(action));

on($("camera"), "click", () => (page.mirror ? page.stop() : page.start(showCamera)));
on($("open"), "click", () => $("file").click());
on($("file"), "change", ({ target }) => {
  const [file] = target.files;
  target.value = "";
  return file && page.open(file);
});
on($("cancel"), "click", () => page.stop());
on($("neutral"), "click", async () => page.setBaseline(await page.mien.baseline(await page.picture())));
on($("forget"), "click", () => page.setBaseline(null));
on(window, "drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  return event.dataTransfer.files[0] && page.open(event.dataTransfer.files[0]);
});
addEventListener("dragover", (event) => (event.preventDefault(), document.body.classList.add("dragging")));
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("pagehide", () => page.stop());
addEventListener("resize", () => page.draw());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => page.draw());
$("layers").addEventListener("change", () => page.draw());
await page.guarded(() => page.connect())();
