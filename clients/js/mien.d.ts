// docs/results.md and docs/events.md give every field's unit and sign.

export type Bytes = Blob | ArrayBuffer | ArrayBufferView;
export type Format = "jsonl" | "csv" | "events" | "openface" | "eaf" | "html";
export type Emotion =
  | "neutral" | "happiness" | "surprise" | "sadness" | "anger" | "disgust" | "fear" | "contempt";
/** Keep it as it is, and pass it back as the option `baseline`. */
export type Baseline = { version: number } & Record<string, unknown>;

export interface Options {
  max_faces?: number;
  include?: ("landmarks" | "features" | "positions")[];
  fov?: number;
  mirrored?: boolean;
  baseline?: Baseline | null;
  recognizers?: string[];
}

export interface VideoOptions extends Options {
  name?: string;
  baseline_start?: number;
  baseline_end?: number;
}

export interface ActionUnit {
  present: boolean;
  probability: number;
  intensity: number;
  left?: number | null;
  right?: number | null;
}

export interface Eye {
  openness: number;
  iris_x: number | null;
  iris_y: number | null;
}

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Face {
  id: number;
  confidence: number;
  box: Box;
  quality: {
    level: "action_units" | "emotion" | "pose" | "detection";
    view: "frontal" | "profile" | "other";
    issues: string[];
  };
  pose: { yaw: number; pitch: number; roll: number; x: number; y: number; z: number } | null;
  action_units: Record<string, ActionUnit | null>;
  facs: string | null;
  emotion: {
    label: Emotion;
    scores: Record<Emotion, number>;
    valence: number;
    arousal: number;
    prototype: { label: Emotion; action_units: string[] } | null;
  } | null;
  eyes: { left: Eye | null; right: Eye | null; gaze: { yaw: number; pitch: number } | null };
  baseline?: boolean;
  recognized?: Record<
    string,
    { label: string; scores: Record<string, number>; position?: [number, number] } | null
  >;
  features?: Record<string, unknown> | null;
  landmarks?: [number, number, number][] | null;
  outline?: [number, number][] | null;
}

interface Episode {
  onset: number | null;
  apex: number;
  offset: number | null;
  peak: number;
}

export type FaceEvent = { face: number; start: number; end: number; complete: boolean } & (
  | { kind: "blink" | "eyes_closed" }
  | { kind: "wink"; side: "left" | "right" }
  | { kind: "flutter"; count: number }
  | { kind: "nod" | "shake" | "speaking"; count: number; amplitude: number }
  | ({ kind: "action_unit"; unit: string; during_speech?: boolean } & Episode)
  | ({ kind: "brow_raise" | "brow_lower" } & Episode)
  | { kind: "expression"; label: Emotion; peak: number }
  | {
      kind: "smile";
      duration: number;
      apex: number;
      peak: number;
      amplitude: number | null;
      onset_speed: number | null;
      asymmetry: number | null;
      au6: boolean | null;
      during_speech: boolean;
      correlations: Record<string, number | null> | null;
    }
);

export interface FrameResult {
  type: "frame";
  index: number;
  time: number;
  width: number;
  height: number;
  faces: Face[];
  events: FaceEvent[];
}

export interface Rate {
  share: number;
  per_minute: number;
}

export interface Track {
  id: number;
  start: number;
  end: number;
  frames: number;
  position: Box;
  pose: { yaw: number; pitch: number; roll: number } | null;
  measurable: number;
  measurable_upper: number;
  measurable_lower: number;
  blink_rate: number | null;
  events: Record<string, number>;
  action_units: Record<string, Rate | null>;
  expressions: Partial<Record<Emotion, Rate>> | null;
}

export interface Summary {
  type: "summary";
  frames: number;
  dropped: number;
  failed: number;
  tracks: Track[];
  /** Those that were still open. */
  events: FaceEvent[];
}

export interface Job {
  id: string;
  status: "queued" | "running" | "done" | "failed";
  name: string;
  progress: number;
  frames: number;
  failed: number;
  duration: number | null;
  warnings: string[];
  error: { code: string; detail: string } | null;
  summary: Summary | null;
}

export interface Info {
  version: string;
  workers: number;
  device: "cpu" | "cuda" | "mixed" | null;
  models: Record<string, string>;
  limits: Record<string, number>;
  action_units: { key: string; name: string; region: "upper" | "lower"; sided: boolean }[];
  emotions: Emotion[];
}

export interface StreamSettings {
  options?: Options;
  /** A MediaStream is `live` by default, and anything else `lossless`. */
  mode?: "live" | "lossless";
  fps?: number;
  /** A camera's frames are scaled down to this many pixels. 1280 by default. */
  longestSide?: number;
  /** After `restarted`, which only a live stream can be, face ids begin again at 1. */
  onStatus?(status: "connected" | "reconnecting" | "restarted"): void;
  /** A frame, or a change of options, was refused. The stream goes on. */
  onError?(error: MienError): void;
}

/** Iterate over it once. It sends frames only as fast as their results are taken. */
export interface Stream extends AsyncIterable<FrameResult> {
  /** Once the iteration has ended. */
  readonly summary: Summary | null;
  /** Seconds from sending the last frame to its result. */
  readonly latency: number | null;
  setOptions(options: Options): void;
  /** Send nothing more. The iteration ends with the results that are still due. */
  stop(): void;
}

type Frame = Bytes | { time: number; image: Bytes };

export class MienError extends Error {
  constructor(code: string, detail: string);
  /** One of the server's codes, or `unreachable`. */
  code: string;
}

export class Mien {
  constructor(settings?: {
    /** The page's own origin by default, or else localhost:8000. */
    url?: string | URL;
    key?: string;
    /** For streams, in place of a key. A function is called for each connection. */
    token?: string | (() => string | Promise<string>);
    /** For Node before 22, such as that of the package `ws`. */
    WebSocket?: unknown;
  });
  key?: string;
  info(): Promise<Info>;
  createToken(seconds?: number): Promise<string>;
  analyze(image: Bytes, options?: Options, more?: { signal?: AbortSignal }): Promise<FrameResult>;
  baseline(imageOrClip: Bytes, options?: { mirrored?: boolean }): Promise<Baseline>;
  stream(source: MediaStream | Iterable<Frame> | AsyncIterable<Frame>, settings?: StreamSettings): Stream;
  submit(video: Bytes, options?: VideoOptions, more?: { signal?: AbortSignal }): Promise<Job>;
  job(job: Job | string): Promise<Job>;
  /** The job, once it is done. Rejects with its error if it fails. */
  wait(job: Job | string, more?: { onProgress?(job: Job): void; signal?: AbortSignal }): Promise<Job>;
  /** With `outline`, each face has its 68 points. */
  results(job: Job | string, more?: { outline?: boolean; signal?: AbortSignal }): AsyncIterable<FrameResult>;
  download(job: Job | string, format: Format): Promise<Blob>;
  cancel(job: Job | string): Promise<Job>;
  delete(job: Job | string): Promise<void>;
}
