"""False alarms and catches for each language of a mixed set, with errors planted here.

    python benchmarks/languages.py ../shared/data/real/languages/pairs.jsonl swapped --half 1

`kind` holds each row's language. Settings were chosen on half 0 of the images.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import seensaid
from seensaid.language import language_of

SWAPPED_SHARE = 0.2
PLANTED_SHARE = 0.5
# Model-written. A row is one thing in each of LANGUAGES, and is replaced by another of its group.
LANGUAGES = ("en", "de", "es", "fr", "ru", "zh", "ja")
GROUPS = [
    [row.split() for row in group.strip().splitlines()]
    for group in """
    dog Hund perro chien собака 狗 犬
    cat Katze gato chat кошка 猫 猫
    horse Pferd caballo cheval лошадь 马 馬
    cow Kuh vaca vache корова 奶牛 牛
    bird Vogel pájaro oiseau птица 鸟 鳥
    elephant Elefant elefante éléphant слон 大象 象
    giraffe Giraffe jirafa girafe жираф 长颈鹿 キリン
    bear Bär oso ours медведь 熊 クマ

    bus Bus autobús bus автобус 公共汽车 バス
    train Zug tren train поезд 火车 電車
    truck Lastwagen camión camion грузовик 卡车 トラック
    motorcycle Motorrad motocicleta moto мотоцикл 摩托车 バイク
    bicycle Fahrrad bicicleta vélo велосипед 自行车 自転車
    boat Boot barco bateau лодка 船 ボート
    plane Flugzeug avión avion самолет 飞机 飛行機

    table Tisch mesa table столе 桌子 テーブル
    bed Bett cama lit кровати 床 ベッド
    couch Sofa sofá canapé диване 沙发 ソファー
    bench Bank banco banc скамейке 长凳 ベンチ
    toilet Toilette inodoro toilettes унитазе 马桶 便器

    pizza Pizza pizza pizza пицца 比萨 ピザ
    cake Kuchen pastel gâteau торт 蛋糕 ケーキ
    sandwich Sandwich sándwich sandwich сэндвич 三明治 サンドイッチ
    banana Banane plátano banane банан 香蕉 バナナ

    skateboard Skateboard monopatín skateboard скейтборде 滑板 スケートボード
    frisbee Frisbee frisbee frisbee фрисби 飞盘 フリスビー
    kite Drachen cometa cerf-volant змей 风筝 凧
    umbrella Regenschirm paraguas parapluie зонт 雨伞 傘
    laptop Laptop portátil ordinateur ноутбук 笔记本电脑 ノートパソコン
    clock Uhr reloj horloge часы 时钟 時計

    kitchen Küche cocina cuisine кухне 厨房 キッチン
    bathroom Badezimmer baño toilette ванной 浴室 浴室
    beach Strand playa plage пляже 海滩 砂浜
    street Straße calle rue улице 街道 道路
    forest Wald bosque forêt лесу 森林 森

    red roten rojo rouge красный 红色 赤い
    blue blauen azul bleu синий 蓝色 青い
    yellow gelben amarillo jaune желтый 黄色 黄色い
    white weißen blanco blanc белый 白色 白い
    black schwarzen negro noir черный 黑色 黒い
    """.split("\n\n")
]


def read_half(path: Path, half: int | None) -> list[dict]:
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    names = sorted({Path(row["file_name"]).name for row in rows})
    kept = set(names if half is None else names[half::2])
    return [
        {**row, "file_name": str((path.parent / row["file_name"]).resolve())}
        for row in rows
        if Path(row["file_name"]).name in kept
    ]


def swapped(rows: list[dict], rng: np.random.Generator) -> list[dict]:
    """A fifth of each language's captions move round among their images."""
    changed = list(rows)
    for language in dict.fromkeys(row["kind"] for row in rows):
        own = [index for index, row in enumerate(rows) if row["kind"] == language]
        chosen = rng.choice(own, round(SWAPPED_SHARE * len(own)), replace=False)
        for index, source in zip(chosen, np.roll(chosen, 1), strict=True):
            changed[index] = {**rows[index], "caption": rows[source]["caption"], "correct": False}
    return changed


def with_wrong_words(rows: list[dict], rng: np.random.Generator) -> list[dict]:
    """In half of the captions that have a word of GROUPS, one gives way to a word that the English one lacks.

    Articles and endings are left as they were.
    """
    english = {row["file_name"]: row["caption"] for row in rows if row["kind"] == "en"}
    changed = []
    for row in (row for row in rows if row["kind"] in LANGUAGES):
        column, caption = LANGUAGES.index(row["kind"]), row["caption"]
        places = [
            (word, group, thing)
            for word in language_of(row["kind"]).words(caption)
            for group in GROUPS
            for thing in group
            if word.term == thing[column].lower()
        ]
        if places and rng.random() < PLANTED_SHARE:
            word, group, thing = places[rng.integers(len(places))]
            others = [
                each[column] for each in group if each != thing and each[0] not in english[row["file_name"]]
            ]
            other = others[rng.integers(len(others))]
            caption = caption[: word.start] + other + caption[word.end :]
            row = {
                **row,
                "caption": caption,
                "correct": False,
                "spans": [(word.start, word.start + len(other))],
            }
        changed.append(row)
    return changed


def audited(rows: list[dict], pairs_only: bool) -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "pairs.jsonl")
        lines = (json.dumps({"file_name": row["file_name"], "caption": row["caption"]}) for row in rows)
        data.write_text("\n".join(lines), encoding="utf-8")
        return list(seensaid.audit(data, Path(folder, "audit"), pairs_only=pairs_only).findings())


def measures(row: dict, finding: dict) -> dict[str, bool]:
    is_flagged = bool({"mismatched", "wrong_word"} & set(finding["issues"]))
    found = {
        "identified": finding["language"] == row["kind"],
        "false_alarms" if row["correct"] else "caught": is_flagged,
    }
    for start, end in row["spans"]:
        inside = [word for word in finding["words"] or () if word["start"] < end and start < word["end"]]
        found["word_blamed"] = any(
            word["reliability"] is not None and word["reliability"] < 0.5 for word in inside
        )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("errors", choices=PLANTERS)
    parser.add_argument("--half", type=int, choices=(0, 1))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--pairs-only", action="store_true")
    options = parser.parse_args()
    results: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for seed in range(options.seeds):
        rows = PLANTERS[options.errors](read_half(options.pairs, options.half), np.random.default_rng(seed))
        for row, finding in zip(rows, audited(rows, options.pairs_only), strict=True):
            for name, value in measures(row, finding).items():
                results[row["kind"]][name].append(value)
    for language, figures in results.items():
        print(
            language,
            *(f"{name} {np.mean(values):.3f} of {len(values)}" for name, values in sorted(figures.items())),
            sep="  ",
        )


PLANTERS = {"none": lambda rows, rng: rows, "swapped": swapped, "words": with_wrong_words}

if __name__ == "__main__":
    main()
