"""The report on subject 13 and on ten hours: time, size and speed. It also redraws report.png."""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from suites import DATA

import kineme

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
ACTIONS = {
    "redraw all": "player.zoom(1e-9)",
    "zoom": "player.zoom(2)",
    "click": "player.click(700, 58)",
    "a frame of playback": "player.draw()",
}


def written(recordings, path, **options):
    model = kineme.HVGH(random_state=0, n_jobs=-1).fit(recordings)
    start = time.perf_counter()
    kineme.write_report(model, recordings, path, **options)
    seconds, megabytes = time.perf_counter() - start, path.stat().st_size / 1e6
    print(f"{path.stem}: {seconds:.2f} s with its labelling, {megabytes:.1f} MB")
    return path.as_uri()


with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    written(kineme.read_all(DATA / "cmu" / "13_*.amc"), Path(folder, "subject 13.html"))
    takes = kineme.synthetic.skeleton(n_recordings=1200).recordings
    long = takes[0].changed(frames=np.vstack([r.frames for r in takes])[: 10 * 3600 * 30])
    address = written(long, Path(folder, "ten hours.html"))
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
    page, start = browser.new_page(viewport={"width": 1440, "height": 870}), time.perf_counter()
    page.goto(address)
    print(f"opens in {time.perf_counter() - start:.1f} s")
    for name, action in ACTIONS.items():
        script = f"() => {{ const t = performance.now(); {action}; return performance.now() - t }}"
        print(f"{name}: {page.evaluate(script):.0f} ms")

    recordings, _, activities = kineme.synthetic.skeleton()
    letters = [np.array(list("ABCD"))[x] for x in activities]
    page.goto(written(recordings, Path(folder, "demo.html"), labels=letters))
    page.evaluate("player.seek(19.3)")
    page.screenshot(path=Path(__file__).parents[1] / "docs" / "report.png")
