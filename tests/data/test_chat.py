"""Conversations: descriptions are pairs, prompts are not, and a copy has the source's structure."""

import base64
import csv
import io
import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from data.builders import contents_of, pairs_in, put, put_json, put_lines, put_parquet, put_tar

from seensaid import InputError
from seensaid.data import read_dataset, write_dataset

ASK = "Describe the image."


def llava(*texts):
    return [{"from": ("human", "gpt")[n % 2], "value": text} for n, text in enumerate(texts)]


def roles(*contents):
    return [{"role": ("user", "assistant")[n % 2], "content": each} for n, each in enumerate(contents)]


def text(words):
    return {"type": "text", "text": words}


def url(name):
    return {"type": "image_url", "image_url": {"url": name}}


DIALECTS = {
    "llava": lambda i, a: {"id": "x" + i[-5], "image": i, "conversations": llava(f"<image>\n{ASK}", a)},
    "no placeholder": lambda i, a: {"image": i, "conversations": llava(ASK, a)},
    "llama-factory": lambda i, a: {"messages": roles(f"<image>{ASK}", a), "images": [i]},
    "openai": lambda i, a: {
        "messages": [
            {"role": "system", "content": [text("Be brief.")]},
            *roles([text(ASK), url(i)], [text(a)]),
        ]
    },
    "qwen2-vl": lambda i, a: {"messages": roles([{"type": "image", "image": i}, text(ASK)], [text(a)])},
    "qwen-vl": lambda i, a: {"conversations": llava(f"Picture 1: <img>{i}</img>\n{ASK}", a)},
    "trl": lambda i, a: {"images": [i], "messages": roles([{"type": "image"}, text(ASK)], [text(a)])},
    "completion": lambda i, a: {"images": [i], "prompt": roles(ASK), "completion": roles("", a)[1:]},
    "cauldron": lambda i, a: {"images": [i], "texts": [{"user": ASK, "assistant": a, "source": "s"}]},
    "alpaca": lambda i, a: {"instruction": f"<image>{ASK}", "input": "", "output": a, "images": [i]},
    "swift": lambda i, a: {"query": ASK, "response": a, "images": [i]},
    "preference": lambda i, a: {
        "conversations": llava(f"<image>{ASK}"),
        "chosen": {"from": "gpt", "value": a},
        "rejected": {"from": "gpt", "value": "A wrong answer."},
        "images": [i],
    },
    "transposed": lambda i, a: {"image": i, "conversations": {"from": ["human", "gpt"], "value": [ASK, a]}},
    "as text": lambda i, a: {"image": i, "conversations": json.dumps(llava(ASK, a))},
    "thinking": lambda i, a: {"image": i, "conversations": llava(ASK, f"<think>A cow?</think>\n{a}")},
}
CONTAINERS = {
    ".json": (put_json, lambda path: json.loads(path.read_text())),
    ".jsonl": (put_lines, lambda path: [json.loads(line) for line in path.read_text().splitlines()]),
    ".parquet": (put_parquet, lambda path: pq.read_table(path).to_pylist()),
}


def copied(tmp_path, records, **edits):
    write_dataset(read_dataset(put_json(tmp_path / "in.json", records)), tmp_path / "out.json", **edits)
    return json.loads((tmp_path / "out.json").read_text())


@pytest.mark.parametrize("extension", CONTAINERS)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_is_read_and_written_back(tmp_path, dialect, extension):
    record, (save, load) = DIALECTS[dialect], CONTAINERS[extension]
    for name in "abc":
        put(tmp_path / f"in/{name}.jpg", name)
    source = save(tmp_path / f"in/d{extension}", [record(f"{name}.jpg", f"A {name}.") for name in "abc"])
    assert contents_of(source) == [(b"a", "A a."), (b"b", "A b."), (b"c", "A c.")]
    out = tmp_path / f"out/d{extension}"
    write_dataset(read_dataset(source), out, keep=np.array([0, 2]), captions={2: "New."})
    expected = save(
        tmp_path / f"e{extension}", [record("../in/a.jpg", "A a."), record("../in/c.jpg", "New.")]
    )
    assert load(out) == load(expected)


@pytest.mark.parametrize(
    ("prompt", "answer", "audited"),
    [
        ("", "dog", True),
        ("Render a clear and concise summary of the photo.", "a dog", True),
        ("Relay a brief, clear account of the picture shown.", "a dog on grass", True),
        ("What is in the photo?", "dog", True),
        ("What do you see happening in this image?", "A dog runs.", True),
        ("Can you describe it?", "", True),
        ("这张图片里有什么？", "一只狗在草地上。", True),
        ("Was ist auf dem Bild zu sehen?", "Ein Hund im Gras.", True),
        ("How many dogs are there?", "There are two dogs.", False),
        ("Why might this be dangerous?", "A car could hit the dog.", False),
        ("Which describes it best?\nA. dog\nB. cat", "A", False),
        ("Name the animal.", "Dog", False),
        ("Describe this region: [0.1, 0.2, 0.5, 0.9]", "A brown dog.", False),
        ("Write a poem about it.", "Roses are red, dogs are not.", False),
    ],
)
def test_only_descriptions_are_audited(tmp_path, prompt, answer, audited):
    records = [
        {"image": "a.jpg", "conversations": llava(f"{each}\n<image>", answer)} for each in (prompt, ASK)
    ]
    source = put_json(tmp_path / "d.json", records)
    assert len(pairs_in(source)) == 1 + audited
    assert len(pairs_in(source, caption_column="assistant")) == 2


def test_rows_with_nothing_to_audit_are_counted_and_reach_the_copy(tmp_path):
    records = [
        {"conversations": llava("Tell me a joke.", "No, not today.")},
        {"image": "a.jpg", "conversations": llava(f"<image>{ASK}", "A dog.")},
        {"image": "b.jpg", "conversations": llava("<image>How many?", "Two.")},
        {"image": ["a.jpg", "b.jpg"], "conversations": llava("<image><image>Describe both.", "Two dogs.")},
        {"image": "b.jpg", "conversations": llava(f"<image>{ASK}", "A cat.")},
    ]
    assert copied(tmp_path, records, keep=np.array([1])) == [records[n] for n in (0, 2, 3, 4)]
    assert any(note.startswith("3 records") for note in read_dataset(tmp_path / "in.json").cautions)
    with pytest.raises(InputError, match="--caption-column assistant"):
        read_dataset(put_json(tmp_path / "questions.json", records[2:3]))


def test_a_dropped_description_takes_its_prompt_and_leaves_the_image_to_the_next(tmp_path):
    turns = (f"<image>\n{ASK}", "A cat.", "How many?", "One.", "Describe it in detail.", "A brown dog.")
    record = {"id": "7", "image": "a.jpg", "conversations": llava(*turns)}
    (copy,) = copied(tmp_path, [record], keep=np.array([1]))
    assert read_dataset(tmp_path / "in.json").pair_ids.to_pylist() == ["7", "7#2"]
    assert copy["conversations"] == llava("<image>\nHow many?", *turns[3:])
    parts = {"messages": roles([url("a.jpg"), text(ASK)], "A cat.", "Describe it again.", "A dog.")}
    (copy,) = copied(tmp_path, [parts], keep=np.array([1]))
    assert copy["messages"] == roles([url("a.jpg"), text("Describe it again.")], "A dog.")


def test_each_description_goes_with_the_image_of_its_own_prompt(tmp_path):
    turns = (f"<image>{ASK}", "A dog.", "Is it big?", "Yes.", f"<image>{ASK}", "A cat.")
    record = {"messages": roles(*turns), "images": ["a.jpg", "b.jpg"]}
    assert copied(tmp_path, [record], keep=np.array([1])) == [
        {"messages": roles(*turns[4:]), "images": ["b.jpg"]}
    ]
    assert pairs_in(tmp_path / "in.json") == [("a.jpg", "A dog."), ("b.jpg", "A cat.")]


@pytest.mark.parametrize("extension", CONTAINERS)
def test_images_in_data_uris_are_read_in_any_order_and_stay_in_the_copy(tmp_path, extension):
    def record(name):
        uri = "data:image/png;base64," + base64.b64encode(name.encode()).decode()
        return {"messages": roles([url(uri), text(ASK)], [text(f"An é {name}.")])}

    dataset = read_dataset(CONTAINERS[extension][0](tmp_path / f"d{extension}", list(map(record, "abc"))))
    assert list(dataset.read_images([2, 0, 1])) == [b"c", b"a", b"b"]
    write_dataset(dataset, tmp_path / f"out/d{extension}", keep=np.array([1]))
    assert contents_of(tmp_path / f"out/d{extension}") == [(b"b", "An é b.")]


@pytest.mark.parametrize("column", ["image", "images"])
def test_parquet_with_embedded_images_keeps_its_text_only_rows(tmp_path, column):
    def record(content, answer):
        image = content and {"bytes": content, "path": "x.jpg"}
        return {column: image if column == "image" else [image] * bool(image), "messages": roles(ASK, answer)}

    records = [record(None, "I see none."), record(b"A", "A dog."), record(b"B", "A cat.")]
    source = put_parquet(tmp_path / "d.parquet", records)
    assert contents_of(source) == contents_of(pd.read_parquet(source)) == [(b"A", "A dog."), (b"B", "A cat.")]
    write_dataset(read_dataset(source), tmp_path / "o.parquet", keep=np.array([1]))
    assert pq.read_table(tmp_path / "o.parquet").to_pylist() == [records[0], records[2]]


def test_conversations_in_a_csv_cell_or_a_tar_member(tmp_path):
    writer = csv.writer(table := io.StringIO())
    writer.writerows([("image", "conversations"), ("a.jpg", json.dumps(llava(ASK, "A dog.")))])
    members = [("a.jpg", "A"), ("a.json", json.dumps({"conversations": llava(ASK, "A dog.")}))]
    for source in (put(tmp_path / "d.csv", table.getvalue()), put_tar(tmp_path / "d.tar", members)):
        write_dataset(read_dataset(source), out := tmp_path / f"o{source.suffix}", captions={0: "A cat."})
        assert [pairs_in(each)[0][1] for each in (source, out)] == ["A dog.", "A cat."]


def test_a_caption_column_outranks_a_conversation_unless_it_is_named(tmp_path):
    source = put_lines(
        tmp_path / "d.jsonl", [{"image": "a.jpg", "caption": "x", "messages": roles(ASK, "y")}]
    )
    assert (pairs_in(source), pairs_in(source, caption_column="messages")) == (
        [("a.jpg", "x")],
        [("a.jpg", "y")],
    )


def test_placeholders_are_never_judged_and_survive_the_copy(tmp_path):
    def record(images, *chunks):
        return {"images": images, "text": "".join(f"<__dj__image>\n{each} <|__dj__eoc|>" for each in chunks)}

    records = [
        record(["a.jpg"], "A dog."),
        record(["b.jpg", "c.jpg"], "A cat.", "A bus."),
        {"images": [], "text": "x"},
    ]
    copy = copied(tmp_path, records, keep=np.array([0, 2]), captions={0: "New."})
    assert pairs_in(tmp_path / "in.json") == [("a.jpg", "A dog."), ("b.jpg", "A cat."), ("c.jpg", "A bus.")]
    assert copy == [record(["a.jpg"], "New."), record(["c.jpg"], "A bus."), records[2]]


def test_listed_images_share_a_caption_until_it_is_edited_apart(tmp_path):
    record = {"images": ["a.jpg", "b.jpg", "c.jpg"], "image_widths": [1, 2, 3], "text": "Shoes."}
    assert copied(tmp_path, [record], keep=np.array([0, 2]), captions={2: "A boot."}) == [
        {"images": ["a.jpg"], "image_widths": [1], "text": "Shoes."},
        {"images": ["c.jpg"], "image_widths": [3], "text": "A boot."},
    ]
    paired = {"images": ["a.jpg", "b.jpg"], "captions": ["x", "y"]}
    assert copied(tmp_path, [paired], keep=np.array([1])) == [{"images": ["b.jpg"], "captions": ["y"]}]
    with pytest.raises(InputError, match="2 images cannot be paired with its 3 captions"):
        copied(tmp_path, [{**paired, "captions": ["x", "y", "z"]}])


def test_images_may_begin_after_many_rows_without_any(tmp_path):
    rows = [{"conversations": llava("Hello.", "Hello.")}] * 1001
    source = put_lines(
        tmp_path / "d.jsonl", [*rows, {"image": "a.jpg", "conversations": llava(ASK, "A dog.")}]
    )
    assert pairs_in(source) == [("a.jpg", "A dog.")]


def test_a_prompt_that_data_juicer_folded_into_the_text_is_left_alone(tmp_path):
    def record(answer):
        return {"images": ["a.jpg"], "text": f"[[human]]: <image>\n{ASK}\n[[gpt]]: {answer} <|__dj__eoc|>"}

    assert copied(tmp_path, [record("A dog.")], captions={0: "A cat."}) == [record("A cat.")]
    assert pairs_in(tmp_path / "in.json") == [("a.jpg", "A dog.")]


def test_roles_may_be_spelled_loosely_and_captions_with_authors_are_no_conversation(tmp_path):
    turns = [
        {"role": "Visitor", "content": [url("a.jpg"), text(ASK)]},
        {"role": " Assistant", "content": "A dog."},
    ]
    assert pairs_in(put_lines(tmp_path / "a.jsonl", [{"messages": turns}])) == [("a.jpg", "A dog.")]
    signed = {"image": "a.jpg", "captions": [{"author": "ann", "text": "A dog."}]}
    assert pairs_in(put_lines(tmp_path / "b.jsonl", [signed])) == [("a.jpg", "A dog.")]
