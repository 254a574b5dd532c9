"""The Prometheus metrics of gateways and workers. A process shows zeros for the other's."""

from functools import cache

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

SECONDS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

FRAMES = Counter("mien_frames", "Frames, by what became of them", ["fate"])
FAILOVERS = Counter("mien_failovers", "Sessions that started over on a worker", ["cause"])
REQUESTS = Counter("mien_requests", "HTTP requests", ["route", "status"])
JOBS = Counter("mien_jobs", "Jobs that ended", ["status"])
STREAMS = Gauge("mien_streams", "Open streams")
PENDING_JOBS = Gauge("mien_pending_jobs", "Jobs that are queued or running")
WORKERS = Gauge("mien_workers", "Workers that take new work")
WORKERS_BUSY = Gauge("mien_workers_busy", "The sum of the workers' busy shares")
QUEUE_DEPTH = Gauge("mien_queue_depth", "Inputs that await this worker")
_STAGES = Histogram("mien_stage_seconds", "Time by stage", ["stage"], buckets=SECONDS)

for _fate in ("analysed", "dropped", "failed"):
    FRAMES.labels(_fate)
for _cause in ("silence", "lost_mail", "drain"):
    FAILOVERS.labels(_cause)


@cache
def stage(name: str) -> Histogram:
    return _STAGES.labels(name)


@cache
def frames(fate: str) -> Counter:
    return FRAMES.labels(fate)
