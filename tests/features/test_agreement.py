import numpy as np

from seensaid.features.agreement import Reference, agreeing_runner

INPUTS = np.random.default_rng(0).normal(size=(4, 128)).astype(np.float32)


def probe(runner):
    return runner(INPUTS)


def test_an_engine_that_fails_is_passed_over_and_tried_again_next_time(tmp_path, caplog):
    def broken():
        raise RuntimeError("No space left\non device")

    def sound():
        return lambda inputs: [inputs]

    reference = Reference(probe, lambda: [INPUTS], broken)
    runner = agreeing_runner({"a": broken, "b": sound}, reference, platform="", tower=tmp_path / "tower")
    assert runner(INPUTS)[0] is INPUTS and "No space left on device" in caplog.text
    assert not list(tmp_path.glob("*/*.json"))


def test_the_verdict_is_kept_for_each_platform(tmp_path):
    built = []

    def engine(name, factor):
        def build():
            built.append(name)
            return lambda inputs: [factor * inputs]

        return build

    def choose(platform):
        built.clear()
        engines = {
            "nan": engine("nan", np.nan),
            "negated": engine("negated", -1),
            "sound": engine("sound", 2),
        }
        reference = Reference(probe, lambda: engine("exact", 1)()(INPUTS), engine("fallback", 1))
        runner = agreeing_runner(engines, reference, platform=platform, tower=tmp_path / "tower")
        np.testing.assert_array_equal(runner(INPUTS)[0], 2 * INPUTS)
        return built

    everything = ["exact", "nan", "negated", "sound"]
    assert choose("one") == everything
    assert choose("one") == ["sound"]
    assert choose("another") == everything
    for path in tmp_path.glob("*/*.json"):
        path.write_text("[")
    assert choose("one") == everything
