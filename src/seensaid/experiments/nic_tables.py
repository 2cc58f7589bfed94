"""Tables 1 to 3 of Fu et al. 2024, and the readings of NIC that the paper leaves open."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from seensaid.experiments.nic_scores import COLUMNS, score_runs
from seensaid.experiments.nic_study import STAND_IN_RATIO, NicStudy, Run
from seensaid.experiments.results import Result, Row, Table, printed

STAGES = ("Cross-entropy", "CIDEr optimisation")
HEAVY, NATURAL = Run("uniform", 0.8), Run("natural")


class Line(NamedTuple):
    label: str
    run: Run
    first_stage: str = ""
    """As the paper prints it."""
    second_stage: str = ""


@dataclass(frozen=True)
class Comparison:
    title: str
    claim: str
    lines: list[Line]
    stages: int = 2

    @property
    def runs(self) -> list[Run]:
        return [run for line in self.lines for run in (line.run, line.run.second_stage())[: self.stages]]

    def __call__(self, study: NicStudy) -> Result:
        scores, notes = score_runs(study, self.runs)
        tables = [
            Table(
                STAGES[0],
                [
                    Row(label, scores[run], printed(list(COLUMNS), first))
                    for label, run, first, _ in self.lines
                ],
            )
        ]
        if self.stages == 2:
            rows = [
                Row(label, scores[run.second_stage()], printed(list(COLUMNS), second))
                for label, run, _, second in self.lines
            ]
            tables.append(Table(STAGES[1], rows))
        if self.runs[0].noise == "natural":
            notes.append(
                f"The paper's data is CC152K. Ours is {study.noisy.train.label}."
                if study.noisy
                else f"The paper's data is CC152K. With no --noisy dataset, ours has {STAND_IN_RATIO:.0%} "
                "of its training captions shuffled."
            )
        return Result(title=self.title, claim=self.claim, tables=tables, notes=notes)


def _nic(*options: str) -> Run:
    return replace(HEAVY, method="nic", options=options)


table1 = Comparison(
    "Fu et al., Table 1: 80% of the captions shuffled",
    "NIC beats every captioner in both stages, and each of ε1, ε2 and h(γ) adds to it.",
    [
        Line(
            "AoANet",
            replace(HEAVY, arch="aoanet"),
            "53.8 37.2 25.5 16.5 16.4 40.2 54.7 11.1",
            "66.9 49.9 34.9 19.3 18.7 46.3 80.1 11.5",
        ),
        Line(
            "RSTNet",
            replace(HEAVY, arch="rstnet"),
            "54.6 37.9 26.0 16.6 16.8 40.8 55.3 11.5",
            "67.6 50.5 35.5 22.7 19.4 47.0 81.0 12.1",
        ),
        Line(
            "DLCT",
            replace(HEAVY, arch="dlct"),
            "55.1 38.4 27.5 17.2 17.6 41.3 55.7 11.7",
            "68.2 51.1 36.2 23.5 20.7 47.7 82.4 12.6",
        ),
        Line(
            "PureT",
            HEAVY,
            "55.4 38.4 27.7 17.5 17.9 41.7 56.2 11.9",
            "68.7 51.7 36.8 23.7 20.8 48.1 83.0 12.8",
        ),
        Line(
            "NIC",
            _nic(),
            "58.1 41.2 29.8 19.4 20.3 46.3 62.4 13.7",
            "71.5 55.1 38.8 26.3 23.5 50.6 88.3 14.3",
        ),
        Line(
            "NIC without ε1",
            _nic("no-epsilon1"),
            "57.5 40.6 29.0 18.8 19.6 45.1 60.1 12.8",
            "70.9 54.3 37.8 25.2 22.5 49.6 87.0 13.7",
        ),
        Line(
            "NIC without ε2",
            _nic("no-epsilon2"),
            "57.0 39.8 28.4 18.3 18.9 43.9 58.2 12.3",
            "70.0 53.1 37.4 24.7 21.8 48.6 84.7 13.2",
        ),
        Line(
            "NIC without h(γ)",
            _nic("no-h"),
            "57.2 40.4 28.7 18.5 19.5 45.0 58.5 12.4",
            "70.7 53.7 37.5 24.9 21.9 49.2 85.3 13.3",
        ),
        Line("PureT, robust", replace(HEAVY, method="robust")),
    ],
)

table2 = Comparison(
    "Fu et al., Table 2: noisy web captions",
    "NIC beats every captioner on real noise too.",
    [
        Line(
            "AoANet",
            replace(NATURAL, arch="aoanet"),
            "23.5 15.2 10.6 8.1 11.0 27.6 84.2 18.1",
            "26.1 16.0 10.6 7.5 11.2 28.5 86.3 18.2",
        ),
        Line(
            "RSTNet",
            replace(NATURAL, arch="rstnet"),
            "23.6 15.2 10.8 8.5 11.1 27.9 85.2 18.5",
            "26.7 16.6 10.9 8.9 11.8 29.2 87.5 18.7",
        ),
        Line(
            "DLCT",
            replace(NATURAL, arch="dlct"),
            "24.4 15.9 11.3 9.1 12.1 28.4 85.6 18.7",
            "27.4 17.2 11.8 9.7 13.2 29.9 89.2 19.2",
        ),
        Line(
            "PureT",
            NATURAL,
            "24.7 15.9 11.6 9.7 12.4 28.8 86.1 19.0",
            "27.9 17.3 12.1 10.1 13.3 30.3 89.8 19.4",
        ),
        Line(
            "NIC",
            replace(NATURAL, method="nic"),
            "27.8 18.8 14.6 10.8 15.2 32.5 93.6 20.5",
            "31.2 19.3 14.8 11.1 15.4 32.9 95.5 20.9",
        ),
        Line("PureT, robust", replace(NATURAL, method="robust")),
    ],
)

table3 = Comparison(
    "Fu et al., Table 3: NIC on other captioners",
    "NIC improves each of three other architectures.",
    [
        Line(
            "AoANet",
            replace(NATURAL, arch="aoanet"),
            "23.5 15.2 10.8 8.1 11.0 27.6 84.6 18.1",
            "26.1 16.0 10.6 8.5 11.2 28.5 86.9 18.2",
        ),
        Line(
            "AoANet, NIC",
            replace(NATURAL, arch="aoanet", method="nic"),
            "24.8 17.3 12.5 8.9 13.2 30.0 88.6 19.5",
            "28.9 18.0 12.9 9.6 13.5 30.7 92.2 19.9",
        ),
        Line("AoANet, robust", replace(NATURAL, arch="aoanet", method="robust")),
        Line(
            "RSTNet",
            replace(NATURAL, arch="rstnet"),
            "23.9 15.4 10.8 8.8 11.3 27.9 85.2 18.5",
            "26.8 16.6 10.9 8.9 11.9 29.2 87.8 18.7",
        ),
        Line(
            "RSTNet, NIC",
            replace(NATURAL, arch="rstnet", method="nic"),
            "25.3 17.4 12.5 9.5 13.9 30.6 89.2 19.9",
            "29.7 18.4 13.5 10.2 13.7 31.5 93.1 20.2",
        ),
        Line("RSTNet, robust", replace(NATURAL, arch="rstnet", method="robust")),
        Line(
            "DLCT",
            replace(NATURAL, arch="dlct"),
            "24.4 15.9 11.3 9.1 12.1 28.4 85.6 18.7",
            "27.4 17.2 11.8 9.7 13.2 29.9 89.2 19.2",
        ),
        Line(
            "DLCT, NIC",
            replace(NATURAL, arch="dlct", method="nic"),
            "26.0 17.9 13.7 10.0 14.5 32.2 92.1 19.8",
            "30.1 18.5 14.0 10.9 14.7 32.5 94.7 20.6",
        ),
        Line("DLCT, robust", replace(NATURAL, arch="dlct", method="robust")),
    ],
)

readings = Comparison(
    "Readings of NIC, with 80% of the captions shuffled",
    "ε is h(γ)(ε1 + ε2), and C and τ adapt each epoch.",
    [
        Line("PureT", HEAVY),
        Line("NIC", _nic()),
        Line("NIC, ε1 and ε2 as printed", _nic("rollouts")),
        Line("NIC, ε as printed", _nic("printed")),
        Line("NIC, C and τ adapted", _nic("adapt")),
    ],
    stages=1,
)
