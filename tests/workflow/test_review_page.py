"""`atlasfuse review` as its users meet it: the command, its page in Chromium, and the folder after.

With ATLASFUSE_SCREENSHOTS set to a folder, each test of the page leaves a picture there.
"""

import gzip
import io
import json
import os
import runpy
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import MagicMock
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from playwright.sync_api import expect
from reviewing import chromium_page, served
from runs import atlasfuse, read_table, result, voxels, write_table

from atlasfuse.store.decisions import LOG, Decision, add_decision, identity_of, read_decisions
from atlasfuse.store.folder import OutputFolder, Result
from atlasfuse.store.records import read_records

ODD = "=<img src=x onerror=alert(1)> 'é' $(id)"
COMMENT = '=1+1 <b class="odd">too "small"</b>'
PANES = "#panes > div"
LOCAL = ("http://127.0.0.1:", "data:")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def study(tmp_path_factory, subjects, preset):
    """Three scans, scored for two methods. Their sheet and `work/` are gone."""
    folder = tmp_path_factory.mktemp("review")
    names = ["007", "second", ODD]
    rows = [{**row, "subject": name} for row, name in zip(subjects, names, strict=False)]
    how = ["--preset", preset, "--method", "mv", "--method", "weighted_vote", "--cores", 1]
    atlasfuse("evaluate", write_table(folder / "s.tsv", rows), *how, "-o", folder / "out")
    (folder / "s.tsv").unlink()
    shutil.rmtree(folder / "out" / "work")
    return folder / "out"


@pytest.fixture
def output(study, tmp_path):
    return shutil.copytree(study, tmp_path / "moved {here}")


@pytest.fixture(scope="module")
def browser_page():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with chromium_page() as page:
        yield page


@pytest.fixture
def page(browser_page, request):
    """No test may cause an error in a script, or a request to another place."""
    page, faults = browser_page, []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("request", lambda to: to.url.startswith(LOCAL) or faults.append(to.url))
    yield page
    if folder := os.environ.get("ATLASFUSE_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{request.node.name}.png"))
    page.goto("about:blank")
    assert not faults


def wait_for(page, subject):
    expect(page.locator("#panes")).to_have_attribute("data-subject", subject)
    expect(page.locator("#accepted")).to_be_enabled()


def open_page(page, address):
    page.goto(address)
    page.select_option("#method", "mv")
    expect(page.locator("#method")).to_have_value("mv")
    rows = ask(address, "results", method="mv")["rows"]
    expect(page.locator("#scans .name")).to_have_text([row["subject"] for row in rows])
    page.locator("#scans li").first.click()
    wait_for(page, rows[0]["subject"])
    return rows


def fetch(address, content=None):
    data, headers = content and json.dumps(content).encode(), {"Content-Type": "application/json"}
    return build_opener(ProxyHandler({})).open(Request(address, data, headers)).read()


def ask(address, name, **query):
    return json.loads(fetch(f"{address}api/{name}?{urlencode(query)}"))


def status_of(address, content=None):
    with pytest.raises(HTTPError) as refusal:
        fetch(address, content)
    # Left open, its socket would warn in whichever later test collects it.
    with refusal.value as response:
        return response.code


def picture(page, pane=0):
    png = page.locator(PANES).nth(pane).screenshot()
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).astype(int)


def red_pixels(pixels):
    """Of the liver's outline, as rows and columns."""
    return np.argwhere((pixels[..., 0] > 200) & (pixels[..., 1:].max(axis=-1) < 70))


def rows_of(output, table, **wanted):
    rows = read_table(output / "tables" / f"{table}.tsv")
    return [row for row in rows if wanted.items() <= row.items()]


def change_records(output, changes):
    folder = OutputFolder(output)
    records = read_records(folder)
    for subject, (verdict, confidences) in changes.items():
        record = records[Result("mv", subject)]
        volumes = [
            row | {"confidence": confidence, "flag": ""}
            for row, confidence in zip(record.volumes, confidences, strict=True)
        ]
        replace(record, verdict=verdict, volumes=volumes).write(folder)


def test_scans_come_in_order_of_doubt_and_open_on_their_worst_organ(page, output):
    changes = {
        "007": ("ok", [0.9, 0.8]),
        "second": ("ok", [0.6, 0.95]),
        ODD: ("check", [0.95, 0.9]),
    }
    change_records(output, changes)
    with served(output) as address:
        assert [row["subject"] for row in open_page(page, address)] == [ODD, "second", "007"]
        for subject, organ, value in [(ODD, "spleen", 1), ("second", "liver", 6)]:
            wait_for(page, subject)
            expect(page.locator("#organs [aria-current]")).to_contain_text(organ)
            place = map(int, page.get_attribute("#panes", "data-slices").split(","))
            assert voxels(result(output, subject))[*place] == value
            page.keyboard.press("ArrowRight")
        page.select_option("#verdict-filter", "check")
        expect(page.locator("#scans .name")).to_have_text([ODD])
        expect(page.locator("h1")).to_have_text(ODD)
        assert page.locator("img").count() == 0


def test_the_planes_scroll_and_show_outlines_doubt_and_other_labels(page, output):
    change_records(output, {"007": ("check", [0.1, 0.9])})
    with served(output) as address:
        open_page(page, address)
        plain = picture(page)
        # The liver is on the patient's right, which is the screen's left.
        assert red_pixels(plain)[:, 1].mean() < plain.shape[1] / 2
        page.keyboard.press("d")
        assert (picture(page)[..., 2] > plain[..., 2] + 20).mean() > 0.01
        page.keyboard.press("d")
        page.keyboard.press("-")
        assert np.ptp(red_pixels(picture(page))[:, 1]) == pytest.approx(
            0.8 * np.ptp(red_pixels(plain)[:, 1]), abs=4
        )
        page.keyboard.press("o")
        assert not len(red_pixels(picture(page)))
        page.fill("#low", "270")
        assert picture(page).mean() < plain.mean() / 3
        page.click("#reset")
        page.keyboard.press("o")
        z, y, x = map(int, page.get_attribute("#panes", "data-slices").split(","))
        page.locator(PANES).nth(1).hover()
        page.mouse.wheel(0, -100)
        expect(page.locator("#panes")).to_have_attribute("data-slices", f"{z},{y + 1},{x}")
        expect(page.locator("#beside option")).to_have_text(
            ["nothing", "manual labels", "weighted_vote"]
        )
        page.keyboard.press("b")
        expect(page.locator(PANES).nth(3)).to_be_visible()
        page.keyboard.press("ArrowDown")
        expect(page.locator("#panes")).to_have_attribute("data-slices", f"{z},{y},{x}")
        manual, ours = red_pixels(picture(page, 4)), red_pixels(picture(page, 1))
        assert len(manual) > 100 and not np.array_equal(manual, ours)


def test_a_slice_holds_the_files_own_values(output, subjects):
    with served(output) as address:
        (row,) = (r for r in ask(address, "results", method="mv")["rows"] if r["subject"] == "007")
        scan, ours = voxels(subjects[0]["image"]), voxels(result(output, "007"))
        about = {key: row[key] for key in ("method", "subject", "identity")}
        for axis in range(3):
            index = scan.shape[axis] // 2
            query = about | {"axis": axis, "index": index, "channel": 0, "beside": "manual labels"}
            content = gzip.decompress(fetch(f"{address}api/plane?{urlencode(query)}"))
            count = scan.size // scan.shape[axis]
            assert np.array_equal(np.frombuffer(content, "<f4", count), scan.take(index, axis).flat)
            for start, labels in [(4, ours), (6, voxels(subjects[0]["labels"]))]:
                parts = np.frombuffer(content, "<u2", count, start * count)
                values = labels.take(index, axis).ravel()
                assert np.array_equal(parts, (values == 6) + 2 * (values == 1))
        assert status_of(f"{address}api/plane?{urlencode(query | {'index': -1})}") == 400
        root = address.rsplit("/", 2)[0]
        for path in ("/", "/api/results", "/main.js", "/wrong/api/results", "/%C3%A9/"):
            assert status_of(root + path) == 403
        assert status_of(f"{root}/api/decide", about | {"choice": "accepted", "comment": ""}) == 403
        for path in ("report.html", "../slicer_editing.py", "%2e%2e/slicer_editing.py"):
            assert status_of(address + path) == 404
        assert status_of(f"{address}api/scan?{urlencode(about | {'subject': '../mv/007'})}") == 404
        unseen = about | {"identity": "another", "choice": "accepted", "comment": ""}
        assert status_of(f"{address}api/decide", unseen) == 409
    assert not read_decisions(OutputFolder(output))


def test_decisions_are_on_disk_at_once_and_reach_the_tables(page, output):
    scores = (output / "tables/metrics.tsv").read_bytes()
    with served(output) as address:
        first, second, third = (row["subject"] for row in open_page(page, address))
        page.keyboard.press("m")
        page.keyboard.type(COMMENT)
        page.keyboard.press("Enter")
        page.keyboard.press("r")
        wait_for(page, second)
        (saved,) = read_decisions(OutputFolder(output))[Result("mv", first)].values()
        assert (saved.choice, saved.comment) == ("rejected", COMMENT)
        page.keyboard.press("c")
        wait_for(page, third)
        page.keyboard.press("u")
        wait_for(page, second)
        assert not read_decisions(OutputFolder(output))[Result("mv", second)]
        page.keyboard.press("a")
        wait_for(page, third)
        open_page(page, address)
        expect(page.locator("#comment")).to_have_value(COMMENT)
        expect(page.locator("#progress")).to_contain_text("2 of 3 decided")
    reviews = {
        row["subject"].lstrip("'"): row["review"] for row in rows_of(output, "volumes", method="mv")
    }
    assert reviews == {first: "rejected", second: "accepted", third: ""}
    assert rows_of(output, "decisions", review="rejected")[0]["comment"] == f"'{COMMENT}"
    assert "1 accepted, 1 rejected" in (output / "tables/summary.txt").read_text()
    assert (output / "tables/metrics.tsv").read_bytes() == scores
    page.goto("about:blank")
    page.set_content((output / "report.html").read_text())
    expect(page.locator("#decisions")).to_contain_text(COMMENT)
    assert page.locator(".odd").count() == 0


def test_a_saved_edit_shows_up_and_ends_the_decision(page, output, subjects, monkeypatch):
    change_records(output, {ODD: ("check", [0.1, 0.9])})
    with served(output) as address:
        open_page(page, address)
        page.fill("#comment", "liver too large")
        page.click("#to_correct")
        expect(page.locator("#progress")).to_contain_text("1 of 3 decided")
        page.locator("#scans li").first.click()
        wait_for(page, ODD)
        page.keyboard.press("e")
        expect(page.locator("#itksnap")).to_contain_text("itksnap")
        _, _, scan, _, labels, _, names = shlex.split(page.text_content("#itksnap"))
        assert (Path(scan), Path(labels)) == (subjects[2]["image"], result(output, ODD))
        assert '6 255 38 38 1 1 1 "liver"' in Path(names).read_text()
        for module in ("slicer", "vtk"):
            monkeypatch.setitem(sys.modules, module, MagicMock())
        runpy.run_path(shlex.split(page.text_content("#slicer"))[-1])
        assert sys.modules["slicer"].util.loadSegmentation.call_args.args[0] == labels

        # As Slicer may save it: signed, and cut to what is labelled.
        edit = sitk.Cast(sitk.ChangeLabel(sitk.ReadImage(labels), {6: 0}), sitk.sitkInt16)
        sitk.WriteImage(edit[2:-2, 2:-2, :], labels)
        expect(page.locator("#badges .edited")).to_be_visible()
        expect(page.locator("#lapsed")).to_contain_text("to correct: liver too large")
        expect(page.locator("#progress")).to_contain_text("0 of 3 decided")
        expect(page.locator("#organs")).to_contain_text("absent")
        assert not len(red_pixels(picture(page)))
    (liver,) = rows_of(output, "volumes", subject=f"'{ODD}", method="mv", organ="liver")
    assert (liver["volume_ml"], liver["status"], liver["review"]) == ("0", "edited", "")


def test_a_later_run_takes_up_a_decision_that_a_crash_left(subjects, preset, tmp_path):
    output, sheet = tmp_path / "out", write_table(tmp_path / "s.tsv", subjects[:1])
    scans = [shutil.copy(row["image"], tmp_path) for row in subjects[3:]]
    command = ["segment", *scans, "--atlases", sheet, "--preset", preset, "--method", "mv"]
    assert "of 4 organs" in atlasfuse(*command, "-o", output, "--cores", 1).text
    folder = OutputFolder(output)
    record, other = read_records(folder).values()
    (output / LOG).write_text('{"method": "mv", "subj')
    add_decision(folder, Decision(*record.result, identity_of(folder, record), "rejected", "", ""))
    run = atlasfuse(*command, "-o", output)
    assert not run.work and "of 2 organs" in run.text and "1 rejected" in run.text
    page = (output / "report.html").read_text()
    ranking = page[page.index('id="ranking"') :].partition("</script>")[0]
    assert other.subject in ranking and record.subject not in ranking

    shutil.copy(subjects[2]["image"], other.origin.scan)
    with served(output) as address:
        rows = {row["subject"]: row for row in ask(address, "results")["rows"]}
        about = {key: rows[other.subject][key] for key in ("method", "subject", "identity")}
        assert status_of(f"{address}api/scan?{urlencode(about)}") == 409


def test_a_folder_without_results_is_named(tmp_path):
    assert f"{tmp_path} holds no finished run" in atlasfuse("review", tmp_path, status=1).text
    assert not list(tmp_path.iterdir())
