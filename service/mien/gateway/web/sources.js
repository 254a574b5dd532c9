// The three things that the page can show. Each runs until its signal aborts.

import { $, setText } from "./panel.js";
import { clock } from "./timeline.js";

const LIVE_SPAN_S = 20;
const CAMERA_FAULTS = {
  NotAllowedError: "The browser may not use the camera. Allow it in the address bar, and try again.",
  NotFoundError: "No camera was found. Connect one, or open a photo or a video.",
  NotReadableError: "Another program is using the camera. Close it, and try again.",
};

function reveal(signal, ...ids) {
  for (const id of ids) $(id).hidden = false;
  signal.addEventListener("abort", () => ids.forEach((id) => ($(id).hidden = true)));
}

function display(id, file, signal) {
  const url = ($(id).src = URL.createObjectURL(file));
  $(id).onerror = () => ($(id).hidden = true); // The server reads formats that a browser cannot.
  reveal(signal, id);
  signal.addEventListener("abort", () => {
    $(id).pause?.();
    $(id).removeAttribute("src");
    URL.revokeObjectURL(url);
  });
}

function snapshot(video) {
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
  canvas.getContext("2d").drawImage(video, 0, 0);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.95 });
}

export async function showCamera(page, signal) {
  if (!navigator.mediaDevices) throw new Error("A browser gives the camera only to https:// or localhost.");
  const wanted = { video: { width: 640, height: 480, facingMode: "user" } };
  const media = await navigator.mediaDevices.getUserMedia(wanted).catch((error) => {
    throw new Error(CAMERA_FAULTS[error.name] ?? error.message);
  });
  const video = $("video"), times = [];
  const stop = () => media.getTracks().forEach((track) => track.stop());
  if (signal.aborted) return stop();
  const stream = page.mien.stream(media, {
    options: { include: ["landmarks"], baseline: page.baseline },
    onStatus(status) {
      page.say(status === "reconnecting" ? "The connection broke. Trying again…" : "");
      if (status === "restarted") page.timeline.clear();
    },
  });
  signal.addEventListener("abort", () => {
    stop();
    stream.stop();
    [video.srcObject, video.className] = [null, ""];
    setText($("camera"), "Start camera");
  });
  Object.assign(video, { srcObject: media, className: "mirror" }).play().catch(() => {});
  reveal(signal, "video", "history");
  setText($("camera"), "Stop camera");
  page.mirror = true;
  page.picture = () => snapshot(video);
  page.rebase = () => stream.setOptions({ baseline: page.baseline });
  for await (const result of stream) {
    if (signal.aborted) break;
    times.push(result.time);
    while (result.time - times[0] > 2) times.shift();
    if (times.length > 2) {
      const rate = (times.length - 1) / (result.time - times[0]);
      if (times.length === 3) reveal(signal, "speed");
      setText($("speed"), `${rate.toFixed(0)} fps · ${(1000 * stream.latency).toFixed(0)} ms`);
    }
    page.timeline.add(result);
    page.timeline.forgetBefore(result.time - LIVE_SPAN_S);
    page.show(result, [result.time - LIVE_SPAN_S, result.time]);
  }
  if (!signal.aborted) throw new Error("The camera has stopped.");
}

export async function showPhoto(page, signal, file) {
  display("photo", file, signal);
  page.picture = () => file;
  page.rebase = async () => {
    const options = { include: ["landmarks"], baseline: page.baseline };
    page.show(await page.mien.analyze(file, options, { signal }));
  };
  await page.rebase();
}

export async function showVideo(page, signal, file) {
  const { job, frames } = await analyseVideo(page, signal, file);
  page.say(job.warnings.join(" "));
  display("video", file, signal);
  reveal(signal, "player", "history", "downloads");
  page.picture = () => {
    if (!$("video").videoWidth) throw new Error("This browser cannot show this video. Use a photo.");
    return snapshot($("video"));
  };
  page.rebase = () => page.open(file);
  for (const button of $("downloads").querySelectorAll("button")) {
    button.onclick = page.guarded(async () => {
      const href = URL.createObjectURL(await page.mien.download(job, button.dataset.format));
      const download = file.name.replace(/\.\w+$/, "") + button.dataset.suffix;
      Object.assign(document.createElement("a"), { href, download }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    });
  }
  play(page, signal, frames, job.duration);
}

async function analyseVideo(page, signal, file) {
  const report = (text, progress) => {
    setText($("working-text"), text);
    if (progress === undefined) $("progress").removeAttribute("value");
    else $("progress").value = progress;
  };
  setText($("working-name"), file.name);
  report("Uploading…");
  reveal(signal, "working");
  let job = await page.mien.submit(file, { baseline: page.baseline }, { signal });
  signal.addEventListener("abort", () => page.mien.delete(job).catch(() => {}));
  let began;
  const onProgress = ({ status, progress }) => {
    if (status === "queued") return report("Waiting for a worker…");
    const left = (((Date.now() - (began ??= Date.now())) / 1000) * (1 - progress)) / progress;
    const estimate = left >= 90 ? `${Math.round(left / 60)} min` : `${Math.ceil(left)} s`;
    report(`Analysing: ${Math.floor(100 * progress)}%${left > 0 && progress > 0.02 ? `, about ${estimate} left` : ""}`, progress);
  };
  job = await page.mien.wait(job, { onProgress, signal });
  report("Loading the results…");
  const frames = [];
  for await (const result of page.mien.results(job, { outline: true, signal })) {
    page.timeline.add(result);
    frames.push({ time: result.time, text: JSON.stringify(result) }); // Far smaller than the objects.
  }
  signal.throwIfAborted();
  $("working").hidden = true;
  return { job, frames };
}

/** Follows the video element or, if the browser cannot play the file, a clock of its own. */
function play(page, signal, frames, duration) {
  const video = $("video"), seek = Object.assign($("seek"), { max: duration, value: 0 });
  let time = 0, playing = false, last, shown;
  const jump = (to) => (video.currentTime = time = Math.min(Math.max(to, 0), duration));
  const setPlaying = (on) => {
    playing = on;
    setText($("play"), on ? "Pause" : "Play");
    if (on && (video.ended || time >= duration)) jump(0);
    if (on) video.play().catch(() => {});
    else video.pause();
  };
  $("play").onclick = () => setPlaying(!playing);
  seek.oninput = () => jump(seek.valueAsNumber);
  $("timeline").className = "seeks";
  $("timeline").onpointerdown = $("timeline").onpointermove = ({ buttons, clientX }) => {
    if (buttons && !signal.aborted) jump(page.timeline.shareAt(clientX) * duration);
  };
  signal.addEventListener("abort", () => ($("timeline").className = ""));
  const tick = (now) => {
    if (signal.aborted) return;
    const own = video.error || !video.videoWidth;
    time = own ? time + (playing ? (now - (last ?? now)) / 1000 : 0) : video.currentTime;
    last = now;
    if (playing && (own ? time >= duration : video.ended)) setPlaying(false);
    if (time !== shown) {
      let [low, high] = [0, frames.length - 1];
      while (low < high) {
        const middle = (low + high + 1) >> 1;
        [low, high] = frames[middle].time <= time + 0.002 ? [middle, high] : [low, middle - 1];
      }
      seek.value = shown = time;
      seek.setAttribute("aria-valuetext", clock(time));
      setText($("clock"), `${clock(time)} / ${clock(duration)}`);
      page.show(JSON.parse(frames[low].text), [0, duration, time]);
    }
    requestAnimationFrame(tick);
  };
  requestAnimationFrame(tick);
  setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  $("play").focus({ preventScroll: true });
}
