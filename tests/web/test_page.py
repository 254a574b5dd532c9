"""The page, and a MediaRecorder, in headless Chromium with a fake camera."""

import pytest
from PIL import ImageDraw
from playwright.sync_api import expect, sync_playwright

from benchmarks.client import encode
from benchmarks.videos import video
from tests.conftest import program
from tests.pictures import JPEG, blinking, scene
from tests.test_docs import blocks

RECORD = """async (mimeType) => {
  const socket = new WebSocket(`ws://${location.host}/v1/stream`), answers = [];
  await new Promise((resolve) => (socket.onopen = resolve));
  socket.send(JSON.stringify({ type: "start", input: "video" }));
  const media = await navigator.mediaDevices.getUserMedia({ video: true });
  const recorder = new MediaRecorder(media, { mimeType, videoKeyFrameIntervalDuration: 250 });
  recorder.ondataavailable = ({ data }) => socket.send(data);
  recorder.onstop = () => socket.send(JSON.stringify({ type: "end" }));
  socket.onmessage = ({ data }) => {
    answers.push({ ...JSON.parse(data), recording: recorder.state === "recording" });
    if (answers.at(-1).events?.some(({ kind }) => kind === "blink")) recorder.stop();
  };
  recorder.start(100);
  setTimeout(() => recorder.stop(), 30_000);
  await new Promise((resolve) => (socket.onclose = resolve));
  return answers;
}"""

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    camera = tmp_path_factory.mktemp("camera") / "face.mjpeg"
    camera.write_bytes(
        b"".join(encode(each, "JPEG", quality=90) for each in blinking() + blinking()[::-1])
    )
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        "--disable-background-networking",
    ]
    with sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=program("chromium"),
            args=[*flags, f"--use-file-for-fake-video-capture={camera}"],
        )


@pytest.fixture
def page(browser, service):
    faults, opened = [], browser.new_page()
    opened.on("pageerror", faults.append)
    opened.on(
        "request", lambda r: r.url.startswith(("http://127.0.0.1", "blob:")) or faults.append(r.url)
    )
    opened.goto(service.url)
    yield opened
    opened.close()
    assert faults == []


def choose(page, name, data):
    page.set_input_files("#file", {"name": name, "mimeType": "", "buffer": data})


def painted(page, canvas):
    script = "(c) => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(Boolean)"
    return page.locator(canvas).evaluate(script)


def test_the_camera_gives_live_bars_by_keyboard_and_takes_a_baseline(page):
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    smile = page.locator(".meter.on", has_text="Lip corner puller")
    expect(smile).to_be_visible()
    expect(page.locator("#speed")).to_contain_text("fps")
    assert painted(page, "#overlay")
    assert painted(page, "#timeline")
    page.get_by_text("Use this as my neutral face").click()
    expect(page.locator("#facs")).to_contain_text("against your neutral face")
    expect(smile).to_be_hidden()
    page.get_by_text("Stop camera").click()
    expect(page.locator("#welcome")).to_be_visible()


def test_a_photo_says_why_values_are_withheld_and_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    masked = scene((320, 240, 2))
    ImageDraw.Draw(masked).rounded_rectangle((235, 230, 405, 365), 40, (160, 200, 230))
    choose(page, "masked.jpg", encode(masked, "JPEG"))
    expect(page.locator("#issues")).to_contain_text("The mouth is covered")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    choose(page, "broken.jpg", JPEG[:900])
    expect(page.get_by_role("alert")).to_contain_text("cut off or damaged")


@pytest.mark.parametrize(("container", "codec"), [("webm", "libvpx"), ("avi", "mpeg4")])
def test_a_video_plays_seeks_and_downloads(page, container, codec):
    choose(page, f"<img src=x>.{container}", video(blinking(), container, codec))
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("slider").fill("0.73")
    expect(page.locator(".meter.on", has_text="Eyes closed")).to_be_visible()
    width = page.locator("#timeline").bounding_box()["width"]
    page.locator("#timeline").click(position={"x": 76 + (width - 76) * 0.85, "y": 30})
    expect(page.locator("#clock")).to_have_text("0:02.5 / 0:03.0")
    with page.expect_download() as download:
        page.get_by_role("button", name="Events").click()
    assert download.value.path().read_text().count(",blink,") == 2


def test_it_asks_for_a_key_when_the_server_needs_one(page, keyed):
    page.goto(keyed.url)
    for key, hint in (("wrong", "Enter one"), ("first-key", "was refused")):
        expect(page.locator("#key-hint")).to_contain_text(hint)
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
    page.get_by_text("Start camera").click()
    expect(page.locator("#facs")).to_contain_text("12")


@pytest.mark.parametrize("kind", ["video/webm;codecs=vp8", "video/mp4"])
def test_a_media_recorder_is_analysed_while_it_records(page, kind):
    *answers, summary = (a for a in page.evaluate(RECORD, kind) if a["type"] != "ready")
    blinks = [
        a["recording"] for a in answers for event in a.get("events", ()) if event["kind"] == "blink"
    ]
    assert blinks[:1] == [True]
    assert ([answer["index"] for answer in answers], summary["failed"]) == (
        list(range(summary["frames"])),
        0,
    )


@pytest.mark.parametrize("name", ["clients.md", "streaming.md"])
def test_the_manuals_examples_run(page, service, name):
    (example,) = blocks(name, "js")
    example = example.replace("localhost:8000", service.url.removeprefix("http://"))
    if "const camera" not in example:
        example = (
            f"const camera = await navigator.mediaDevices.getUserMedia({{ video: true }});{example}"
        )
        example += "socket.onmessage = ({ data }) => console.log(data);"
    script = example.replace("./mien.js", "./web/mien.js")
    page.route(
        "**/example.js", lambda route: route.fulfill(body=script, content_type="text/javascript")
    )
    with page.expect_console_message(lambda message: "+25" in message.text):
        page.evaluate("void import('/example.js')")
