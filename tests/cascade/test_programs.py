"""The ways in which programs use a detector."""

import gc
import io
import itertools
import multiprocessing
import pickle
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cascade


@pytest.fixture
def photos(astronaut, hopper):
    return [astronaut, np.zeros((40, 90, 3), np.uint8), hopper[::2, ::2], astronaut[:301, 99:]] * 2


@pytest.fixture
def expected(detector, photos):
    return [detector(photo) for photo in photos]


def test_the_same_call_gives_the_same_bits(detector, photos, expected):
    assert [bool(faces) for faces in expected] == [True, False, True, True] * 2
    assert expected[:4] == expected[4:]


@pytest.mark.parametrize("threads", [1, 3])
def test_map_equals_one_by_one(detector, photos, expected, threads):
    assert list(detector.replace(threads=threads).map(photos)) == expected
    assert list(detector.replace(threads=threads).map([])) == []


def test_map_over_a_generator_that_reuses_its_buffer(detector, astronaut, samples):
    def camera():
        frame = np.empty_like(astronaut)
        for number in range(8):
            frame[:] = astronaut * (number % 2)
            yield frame
        with open(samples / "hopper.jpg", "rb") as file:
            file.read()
            yield file

    assert list(detector.map(camera())) == [detector(image) for image in camera()]


def test_map_reads_only_a_little_ahead(detector):
    counter = itertools.count()
    endless = (np.zeros((20, 20, 3), np.uint8) for _ in counter)
    assert len(list(itertools.islice(detector.replace(threads=2).map(endless), 5))) == 5
    assert next(counter) < 20


def test_map_raises_where_the_broken_photo_is(detector, hopper):
    results = detector.map([hopper, "missing.jpg", hopper])
    assert next(results) == detector(hopper)
    with pytest.raises(cascade.ImageError, match=r"missing\.jpg"):
        next(results)
    with pytest.raises(TypeError, match="several"):
        detector.map("photo.jpg")


def test_a_gpu_gets_photos_in_batches(detector, photos, expected):
    sizes, read = [], threading.Semaphore(0)

    class Gpu:
        device = "cuda"

        def read(self, image):
            read.release()
            return detector.read(image)

        def batch(self, images):
            if not sizes:  # Busy until the others are in line.
                assert all(read.acquire(timeout=60) for _ in photos)
                time.sleep(0.05)
            sizes.append(len(images))
            return [detector(image) for image in images]

    assert list(cascade.collection.detect_all(Gpu(), photos)) == expected
    assert sum(sizes) == len(photos) > len(sizes)


def test_new_sizes_leave_nothing_behind(detector, astronaut):
    def held_after(sizes):
        for _ in detector.map(astronaut[50 : 200 + n, 150 : 300 + n] for n in sizes):
            pass
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    early, late = held_after(range(20)), held_after(range(20, 120))
    tracemalloc.stop()
    assert late - early < 100_000


def test_shared_by_threads(detector, photos, expected):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(detector, photos)) == expected


def test_pickled(detector, photos, expected):
    copy = pickle.load(io.BytesIO(pickle.dumps(detector)))
    assert pickle.loads(pickle.dumps([copy(photo) for photo in photos])) == expected


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_used_in_a_child_after_the_parent(detector, photos, expected, method):
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(detector, photos).get(120) == expected


def test_importing_and_detecting_change_no_global_state(samples):
    script = """
import logging, os, signal, sys, warnings
import cv2, numpy, onnxruntime, PIL.Image, PIL.ImageFile

def state():
    return (
        cv2.getNumThreads(), PIL.Image.MAX_IMAGE_PIXELS, PIL.ImageFile.LOAD_TRUNCATED_IMAGES,
        "HEIF" in PIL.Image.OPEN, dict(os.environ), numpy.geterr(), list(warnings.filters),
        list(logging.root.handlers), signal.getsignal(signal.SIGINT),
    )

before = state()
import cascade
list(cascade.Detector(threads=1).map(sys.argv[1:]))
assert state() == before
"""
    subprocess.run([sys.executable, "-c", script, samples / "hopper.jpg"], check=True)


@pytest.mark.parametrize("ending", ["del detector; gc.collect()", "sys.exit()"])
def test_a_forked_child_can_let_go_of_its_parents_detector(samples, ending):
    script = f"""
import gc, os, signal, sys, cascade
detector = cascade.Detector(threads=2)
detector(sys.argv[1])
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
signal.alarm(20)
{ending}
"""
    subprocess.run([sys.executable, "-c", script, samples / "hopper.jpg"], check=True)
