"""A program that was written against release 0.1.0 keeps working. `stored/write_samples.py` described it."""

import json

import pytest
from stored import released

import seensaid

API = json.loads((released.RELEASE / "api.json").read_text())


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return released.unpack(tmp_path_factory.mktemp("samples"))


@pytest.fixture(autouse=True)
def inside_samples(samples, monkeypatch):
    released.stay_inside(samples, monkeypatch)


def is_the_same(now, then):
    """A default may become None, which lets a function tell an argument that was left out."""
    return now in (then, then | {"default": None}) or now == then | {"default": None, "required": False}


@pytest.mark.parametrize("name", API["functions"])
def test_a_function_takes_its_released_arguments(name):
    then, now = API["functions"][name], released.functions()[name]
    assert [each for each in then if not is_the_same(now.get(each), then[each])] == []
    assert [each for each in now.keys() - then.keys() if "default" not in now[each]] == []
    positional = [each for each in then if then[each]["positional"]]
    assert list(now)[: len(positional)] == positional


@pytest.mark.parametrize("name", API["commands"])
def test_a_command_takes_its_released_arguments_and_flags(name):
    then, now = (
        {each["flag"] or n: each for n, each in enumerate(parameters.values())}
        for parameters in (API["commands"][name], released.commands()[name])
    )
    assert [each for each in then if not is_the_same(now.get(each), then[each])] == []
    assert [each for each in now.keys() - then.keys() if now[each]["required"]] == []


def test_bad_input_is_still_a_value_error():
    with pytest.raises(seensaid.InputError) as raised:
        seensaid.inspect("missing.json")
    assert isinstance(raised.value, ValueError)


def test_the_calls_give_every_argument():
    given = {(call.function, name) for call in released.CALLS.values() for name in call.arguments}
    offered = {(function, name) for function in API["commands"] for name in API["functions"][function]}
    assert {each for each in offered - given if each[0] != "demo"} == {("reproduce", "noisy")}


def command_line(function, arguments):
    words = function.split("_")
    for name, parameter in API["commands"][function].items():
        if name == "as_json":
            words.append("--json")
        elif name in arguments and not parameter["takes_value"]:
            words.append(parameter["flag"])
        elif name in arguments:
            for value in arguments[name] if isinstance(arguments[name], list) else [arguments[name]]:
                words += [parameter["flag"], value] if parameter["flag"] else [value]
    return words


def written(folder):
    """Without the files that record how long a run took, or where it was written."""
    skipped = ("model.json", "report.html", "index.html")
    files = [path for path in folder.rglob("*") if path.is_file() and path.name not in skipped]
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.mark.parametrize("name", released.CALLS)
def test_a_released_call_gives_its_fields_and_its_command_does_the_same(name, command, tmp_path):
    call, by_call, by_command = released.CALLS[name], tmp_path / "call", tmp_path / "command"
    fields = released.fields_of(result := call.run(by_call))
    missing = set(API["results"][name]) - set(fields)
    if name == "audit-thorough":  # Its captions are all true, so only a false alarm fills these fields.
        missing = {
            each
            for each in missing
            if not any(part in each for part in (".issues[]", ".instead", "wrong_words[]"))
        }
    assert sorted(missing) == []

    code, out, errors = command(*command_line(call.function, call.filled(by_command)))
    assert code == 0, errors
    assert written(by_command) == written(by_call)
    if call.function in ("score", "evaluate"):
        assert json.loads(out) == json.loads(json.dumps(result))
    elif call.function == "inspect":
        assert json.loads(out) == result.summary()
    elif call.function in ("tag", "caption") and "out" not in call.arguments:
        assert [json.loads(line) for line in out.splitlines()] == list(call.run(tmp_path / "again"))


def test_the_version_is_printed(command):
    assert command("--version") == (0, f"seensaid {seensaid.__version__}\n", "")
    assert tuple(map(int, seensaid.__version__.split(".")[:3])) >= (0, 1, 0)
