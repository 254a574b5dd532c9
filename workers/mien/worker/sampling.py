"""Tasks that look at some of their frames: making a baseline, and taking examples for training."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from mien.analysis.acquire.track import Tracker
from mien.analysis.baseline import BaselineMaker
from mien.analysis.pipeline import observe
from mien.analysis.recognize.trained.examples import example_of
from mien.analysis.steps import Pause, Steps
from mien.protocol.errors import Code, MienError
from mien.protocol.mail import Answer, Feed, Finish, Picture
from mien.protocol.options import Options
from mien.protocol.video import Packet
from mien.worker.kit import parse_options
from mien.worker.shots import Shot
from mien.worker.tasks import Outcome, Task

BASELINE_EVERY_S = 0.1
MAX_SKIPPED_FRAMES = 12
"""Gives a clip samples even if its clock barely moves."""


class _SamplingTask(Task):
    _sampled_index = 0

    def frames(self, feed: Feed) -> Steps[Iterable[Shot]]:
        """A picture that is in no image format is taken for a whole clip."""
        shots = yield from self.shots(feed)
        if not isinstance(feed.item, Picture):
            return [shot for shot in shots if not isinstance(shot.pixels, MienError)]
        self.state.reel.sampled_at, self.state.memory.tracker = None, Tracker()
        if self.setup.every_s:  # Clips are wanted, and a GIF is one.
            return _play_clip(feed.item.data)
        try:
            image = yield from self.pixels(shots[0])
        except MienError as error:
            if error.code is not Code.UNSUPPORTED_IMAGE:
                raise
            return _play_clip(feed.item.data)
        return [Shot(0, 0, lambda: image)]

    def due(self, shot: Shot, every_s: float) -> bool:
        last = self.state.reel.sampled_at
        stalled = last == shot.time and shot.index >= self._sampled_index + MAX_SKIPPED_FRAMES
        if last is not None and shot.time < last + 0.99 * every_s and not stalled:
            return False
        self.state.reel.sampled_at, self._sampled_index = shot.time, shot.index
        return True


def _play_clip(data: bytes) -> Iterator[Shot]:
    from mien.worker.video import play_clip

    return play_clip(data)


class BaselineTask(_SamplingTask):
    """Answers a picture or a clip, or else the `Finish` after a video's packets."""

    @cached_property
    def _makers(self) -> dict[bool, BaselineMaker]:
        return {mirrored: BaselineMaker(mirrored=mirrored) for mirrored in (False, True)}

    def take(self, feed: Feed) -> Steps[Outcome]:
        maker = self._makers[parse_options(feed.asked.options).mirrored]
        start, end = self.setup.interval or (0, 0)
        every_s = max(BASELINE_EVERY_S, (end - start) / maker.ENOUGH)
        for shot in (yield from self.frames(feed)):
            if maker.full:
                break
            wanted = self.setup.interval is None or start <= shot.time <= end
            if wanted and self.due(shot, every_s):
                yield from maker.add(shot.load(), shot.time)
            yield Pause()
        if isinstance(feed.item, Packet):
            return Outcome()
        baseline = maker.finish(emotion=self.setup.emotion)
        return Outcome((Answer(0, "analysed", baseline.model_dump_json()),))


class ExamplesTask(_SamplingTask):
    """Answers with the largest face of each sampled frame. An answer's text says why it has none.

    A picture or a clip gets one answer, which holds all its examples.
    """

    def take(self, feed: Feed) -> Steps[Outcome]:
        options = parse_options(feed.asked.options)
        answers = []
        for shot in (yield from self.frames(feed)):
            data, fault = b"", ""
            if self.due(shot, self.setup.every_s):
                data, fault = yield from self._example(
                    shot, options, halves=isinstance(feed.item, Packet | Finish)
                )
            answers.append(Answer(shot.index, "analysed", fault, shot.time, data))
            yield Pause()
        if isinstance(feed.item, Picture):
            data = b"".join(answer.data for answer in answers)
            faults = [answer.text for answer in answers if answer.text] or ["no_face"]
            answers = [Answer(feed.item.index, "analysed", "" if data else faults[0], 0, data)]
        return Outcome(
            tuple(answers), None if isinstance(feed.item, Finish) else self.checkpoint(feed)
        )

    def _example(self, shot: Shot, options: Options, *, halves: bool) -> Steps[tuple[bytes, str]]:
        """A map, which is made of a video's packets, can do with `halves` of faces."""
        image, kept = shot.load(), self.state.memory
        faces, kept.tracker = yield from observe(image, shot.time, options, kept.tracker)
        if not faces:
            return b"", "no_face"
        face = next(iter(faces.values())).measured
        if face is None or not (face.seen.regions if halves else face.seen.whole):
            issues = ", ".join(face.seen.issues) if face else "no_landmarks"
            return b"", f"Not all of the face can be measured ({issues})."
        example = example_of(face, image, mirrored=options.mirrored)
        example["index"], example["time"] = shot.index, shot.time
        return example.tobytes(), ""
