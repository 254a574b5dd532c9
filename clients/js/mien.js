// Mien's client for browsers and Node. mien.d.ts documents it.

const PASSING = ["no_worker", "overloaded", "shutting_down", "unreachable"];
const REFUSALS = [1008, 1012, 1013]; // Closes whose reason is the last error message.
const RETRY_MS = 300;
const GIVE_UP_MS = 45_000;
const AHEAD = { live: 2, lossless: 16 };
// A gateway that owes an answer for so long is gone. It would have said that it has no worker.
const SILENCE_S = { live: 10, lossless: 35, request: 35 };
const MAX_HELD_FRAMES = 2000;
const JPEG_QUALITY = 0.85;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const jobPath = (job) => `v1/jobs/${encodeURIComponent(job.id ?? job)}`;

export class MienError extends Error {
  constructor(code, detail) {
    super(detail);
    this.name = "MienError";
    this.code = code;
  }
}

function unreachable(url) {
  return new MienError("unreachable", `Cannot reach Mien at ${url}. Check that it is running.`);
}

export class Mien {
  constructor({ url, key, token, WebSocket = globalThis.WebSocket } = {}) {
    const base = String(url ?? globalThis.location?.origin ?? "http://localhost:8000");
    this.url = new URL(base.replace(/\/*$/, "/"), globalThis.location?.href);
    Object.assign(this, { key, token, WebSocket });
  }

  info() {
    return this.#json("GET", "v1/info");
  }

  async createToken(seconds = 60) {
    return (await this.#json("POST", `v1/tokens?seconds=${seconds}`)).token;
  }

  analyze(image, options, { signal } = {}) {
    return this.#json("POST", "v1/analyze", form(image, options), signal);
  }

  baseline(imageOrClip, options) {
    return this.#json("POST", "v1/baselines", form(imageOrClip, options));
  }

  stream(source, settings) {
    return new Stream(this, source, settings);
  }

  submit(video, options, { signal } = {}) {
    return this.#json("POST", "v1/jobs", form(video, options), signal);
  }

  job(job) {
    return this.#json("GET", jobPath(job));
  }

  async wait(job, { onProgress, signal } = {}) {
    for (let reachedAt = Date.now(); ; ) {
      try {
        job = await this.#json("GET", `${jobPath(job)}?wait=0.5`, undefined, signal);
      } catch (error) {
        if (error.code !== "unreachable" || Date.now() - reachedAt > GIVE_UP_MS) throw error;
        await sleep(RETRY_MS);
        continue;
      }
      reachedAt = Date.now();
      onProgress?.(job);
      if (job.error) throw new MienError(job.error.code, job.error.detail);
      if (job.status === "done") return job;
    }
  }

  async *results(job, { outline = false, signal } = {}) {
    const path = `${jobPath(job)}/result?outline=${outline}`;
    const response = await this.#request("GET", path, undefined, signal);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    try {
      for (let rest = "", piece; !(piece = await reader.read()).done; ) {
        const lines = (rest + piece.value).split("\n");
        rest = lines.pop();
        for (const line of lines) if (line.startsWith('{"type":"frame"')) yield JSON.parse(line);
      }
    } finally {
      reader.cancel().catch(() => {});
    }
  }

  async download(job, format) {
    const query = new URLSearchParams({ format });
    return (await this.#request("GET", `${jobPath(job)}/result?${query}`)).blob();
  }

  cancel(job) {
    return this.#json("POST", `${jobPath(job)}/cancel`);
  }

  async delete(job) {
    await this.#request("DELETE", jobPath(job));
  }

  async #json(...request) {
    return (await this.#request(...request)).json();
  }

  async #request(method, path, body, signal) {
    const headers = new Headers(this.key ? { Authorization: `Bearer ${this.key}` } : {});
    const silence = new AbortController();
    const timer = body ? undefined : setTimeout(() => silence.abort(), 1000 * SILENCE_S.request);
    const either = AbortSignal.any([silence.signal, signal].filter(Boolean));
    const request = { method, body, headers, signal: either, keepalive: method === "DELETE" };
    const response = await fetch(new URL(path, this.url), request)
      .catch((error) => {
        throw signal?.aborted ? error : unreachable(this.url);
      })
      .finally(() => clearTimeout(timer));
    if (response.ok) return response;
    const problem = await response.json().catch(() => ({}));
    throw problem.code ? new MienError(problem.code, problem.detail) : unreachable(this.url);
  }
}

function form(file, options) {
  const data = new FormData();
  data.append("options", JSON.stringify(options ?? {}));
  data.append("file", file instanceof Blob ? file : new Blob([file]), file.name ?? "");
  return data;
}

/** Lets one side wait until the other has changed something. */
class Signal {
  #waiting = [];

  async until(condition) {
    while (!condition()) await new Promise((resolve) => this.#waiting.push(resolve));
  }

  raise() {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}

/** A camera's newest frame each time that one is asked for, so that none is ever queued. */
async function* capture(media, longestSide) {
  const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
  const canvas = document.createElement("canvas");
  const context = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
  const changed = new Signal();
  let fresh = true, began;
  const watch = () => {
    fresh = true;
    changed.raise();
    video.requestVideoFrameCallback(watch);
  };
  // A hidden page is told of no frames.
  const timer = setInterval(() => ((fresh ||= document.hidden), changed.raise()), 100);
  try {
    video.srcObject = media;
    await video.play();
    for (watch(); ; ) {
      await changed.until(() => fresh || !media.active);
      if (!media.active) return;
      fresh = false;
      const scale = Math.min(1, longestSide / Math.max(video.videoWidth, video.videoHeight));
      const [width, height] = [video.videoWidth, video.videoHeight].map((n) => Math.round(n * scale));
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
      context.drawImage(video, 0, 0, width, height);
      const time = (performance.now() - (began ??= performance.now())) / 1000;
      const image = await new Promise((done) => canvas.toBlob(done, "image/jpeg", JPEG_QUALITY));
      if (image) yield { time: Math.max(time, 0), image };
    }
  } finally {
    clearInterval(timer);
    video.srcObject = null;
  }
}

class Stream {
  summary = null;
  latency = null;
  #client;
  #source;
  #start;
  #onStatus;
  #onError;
  #socket = null; // Only while it is ready for frames.
  #resume = null;
  #changes = new Set(); // Every `options` message so far, for a session that starts afresh.
  #unsent = []; // Those that go out ahead of the next frame.
  #held = []; // The frames since the last checkpoint, each with its changes.
  #first = 0; // The index of the first of those.
  #answered = 0;
  #offset = 0; // The frames of earlier sessions, which could not be resumed.
  #results = [];
  #changed = new Signal();
  #ended = false;
  #closed = false;
  #failure = null;

  constructor(client, source, settings = {}) {
    const { options = {}, fps, mode, longestSide = 1280, onStatus, onError } = settings;
    const isCamera = typeof source.getVideoTracks === "function";
    this.#client = client;
    this.#source = isCamera ? capture(source, longestSide) : source;
    this.#start = { type: "start", mode: mode ?? (isCamera ? "live" : "lossless"), fps, options };
    [this.#onStatus, this.#onError] = [onStatus, onError];
  }

  setOptions(options) {
    const change = JSON.stringify({ type: "options", options });
    this.#changes.delete(change);
    this.#changes.add(change);
    this.#unsent.push(change);
  }

  stop() {
    if (!this.#ended) this.#socket?.send('{"type":"end"}');
    this.#ended = true;
    this.#changed.raise();
  }

  async *[Symbol.asyncIterator]() {
    for (const task of [this.#stayConnected(), this.#send()]) {
      task.catch((error) => ((this.#failure ??= error), this.#changed.raise()));
    }
    try {
      for (;;) {
        await this.#changed.until(() => this.#results.length || this.summary || this.#failure);
        if (!this.#results.length) break;
        yield this.#results.shift();
        this.#changed.raise();
      }
      if (this.#failure) throw this.#failure;
    } finally {
      this.#closed = this.#ended = true;
      this.#socket?.close(1000);
      this.#changed.raise();
    }
  }

  /** The source is asked for a frame only once there is room for it. */
  async #send() {
    const due = () => this.#first + this.#held.length - this.#answered + this.#results.length;
    const room = () => this.#ended || (this.#socket && due() < AHEAD[this.#start.mode]);
    await this.#changed.until(room);
    for await (const item of this.#source) {
      const image = item.image ?? item;
      const data = image instanceof Blob ? await image.arrayBuffer() : image;
      if (this.#ended) break;
      const changes = this.#unsent.splice(0);
      this.#held.push({ time: item.time, data, changes, sentAt: performance.now() });
      if (this.#held.length > MAX_HELD_FRAMES) this.#held.at(-MAX_HELD_FRAMES).data = new Uint8Array();
      this.#transmit(this.#held.at(-1));
      await this.#changed.until(room);
    }
    this.stop();
  }

  #transmit({ time, data, changes }) {
    for (const change of changes) this.#socket?.send(change);
    if (time !== undefined) this.#socket?.send(JSON.stringify({ type: "time", time }));
    this.#socket?.send(data);
  }

  async #stayConnected() {
    for (let brokeAt, answered, began = false; !this.summary && !this.#closed; ) {
      const error = await this.#connection();
      if (this.summary || this.#closed) return;
      began ||= this.#resume !== null;
      if (answered !== this.#answered) [brokeAt, answered] = [Date.now(), this.#answered];
      const live = this.#start.mode === "live";
      if (error.code === "cannot_resume" && live) {
        this.#offset += this.#answered;
        [this.#resume, this.#held, this.#first, this.#answered] = [null, [], 0, 0];
        this.#unsent = [...this.#changes];
        this.#onStatus?.("restarted");
      } else if (!began || !PASSING.includes(error.code) || Date.now() - brokeAt > GIVE_UP_MS) {
        throw error;
      } else {
        this.#onStatus?.("reconnecting");
        await sleep(RETRY_MS * (1 + Math.random()));
      }
    }
  }

  /** Resolves, once the socket has closed, with the reason. */
  async #connection() {
    const { url, token, WebSocket } = this.#client;
    if (!WebSocket) throw new TypeError("Use Node 22 or later, or pass the option `WebSocket`.");
    let key = this.#client.key, reason = unreachable(url);
    try {
      key = (await (typeof token === "function" ? token() : token)) ?? key;
    } catch (error) {
      if (this.#resume) return reason;
      throw error;
    }
    const socket = new WebSocket(new URL("v1/stream", url).href.replace(/^http/, "ws"));
    return new Promise((resolve) => {
      let silentS = 0;
      const watch = setInterval(() => {
        const owed = !this.#socket || this.#ended || this.#first + this.#held.length > this.#answered;
        silentS = owed ? silentS + 1 : 0;
        if (silentS < SILENCE_S[this.#start.mode] && !this.#closed) return;
        socket.onclose({});
        socket.onmessage = null;
        socket.close(4000); // Unlike 1000, this leaves the checkpoints.
      }, 1000);
      socket.onopen = () =>
        socket.send(JSON.stringify({ ...this.#start, key, resumable: true, resume: this.#resume }));
      socket.onmessage = ({ data }) => {
        const message = JSON.parse(data);
        silentS = 0;
        if (message.type === "ready") this.#begin(socket, message);
        else if (message.type === "error" && message.index === null) {
          reason = new MienError(message.code, message.detail);
          if (this.#socket && !PASSING.includes(reason.code)) this.#onError?.(reason);
        } else this.#take(message);
        this.#changed.raise();
      };
      socket.onclose = socket.onerror = ({ code }) => {
        clearInterval(watch);
        if (this.#socket === socket) this.#socket = null;
        resolve(REFUSALS.includes(code) ? reason : unreachable(url));
      };
    });
  }

  #begin(socket, { session, secret }) {
    if (this.#closed) return socket.close(1000);
    this.#socket = socket;
    this.#resume ??= { session, secret, index: 0 };
    for (const frame of this.#held) this.#transmit(frame);
    if (this.#ended) socket.send('{"type":"end"}');
    this.#onStatus?.("connected");
  }

  #take(message) {
    const { type, index } = message;
    if (type === "summary") this.summary = message;
    else if (type === "checkpoint") {
      this.#held.splice(0, index - this.#first);
      this.#first = this.#resume.index = index;
    } else if (index >= this.#answered) {
      // Those before came ahead of the break.
      this.#answered = index + 1;
      if (type === "error") this.#onError?.(new MienError(message.code, message.detail));
      if (type !== "frame") return;
      this.latency = (performance.now() - this.#held[index - this.#first].sentAt) / 1000;
      this.#results.push({ ...message, index: index + this.#offset });
    }
  }
}
