import io
import os
import re
import shutil
import subprocess

import networkx
import pytest

import dautool
from tests.formats.models import AWKWARD, random_model
from tests.formats.test_drn import DRN

RULES = """\
agent bot
accumulate discounted 0.9
optimal best_case
const N = 3
const wall = [false, true, false, false]
const strict = true
weight gain = 2
var x : 0..N = 0
var mode : {idle, busy} = idle
when x < N -[right]-> x := x + 1, mode := busy : -1 @ 0.9
when x < N -[right]-> skip : -1 @ 0.1
when x > 0 -[rest]-> mode := idle : if x == N then gain else -3
define left = N - x
define home = left == 0
define soon = F<=(N - 1) home
define inverse = 1/x > 0.4
describe home "the ""end"" # of it"
describe x "position"
require a: O[bot sstit: G (x > 0 & 1/x < 1 -> !wall[x])]
require b at "mode=busy, x=2": O[bot sstit>=1 - 1/N: soon]
query c everywhere: (0 < x < N | mode == idle # a comment
   ) & strict & AX!(x==N)
query d: P[bot cstit: (X "mode=busy,x=1") == (F<=N left<2) given X(does(right))]
query e: if x != 0 & inverse then EF home else N > 2
query f: O[bot cstit: F-x<-1 | (x = 0 & (home | does(rest)))]
"""


def summary(result):
    return result.model, result.states, [(s.name, s.kind, s.verdict, s.holds_in, s.vacuous) for s in result.specs]


def flat_copy(path, **options):
    return dautool.check("copy.dau", text=dautool.export(path, format="dau", **options).text)


@pytest.mark.parametrize(
    "text", [AWKWARD, RULES, RULES.replace("discounted 0.9", "min").replace(": -1 @ 0.1", "@ 0.1")]
)
def test_flat_dau_has_the_same_values_and_verdicts(text):
    assert summary(flat_copy("m.dau", text=text)) == summary(dautool.check("m.dau", text=text))


def test_flat_dau_is_never_written_with_a_number_too_long_to_read():
    def exported(base):
        text = f"accumulate min\ninitial s\nconst k = 1/{base}\ns -[a]-> s : k * k * k\n"
        return dautool.export("m.dau", text=text, format="dau").text

    assert dautool.check("m.dau", text=exported(2**100)).state("s").actions[0].low == 2.0**-300
    with pytest.raises(dautool.InputError, match="number-too-large"):
        exported(3**150)


def test_flat_dau_of_the_examples(examples):
    for name in ("hospital.dau", "gridworld.dau"):
        copy, original = flat_copy(examples / name), dautool.check(examples / name)
        assert copy.states == original.states
        assert [spec.holds_in for spec in copy.specs] == [spec.holds_in for spec in original.specs]


def test_flat_dau_of_an_import_keeps_shared_labels(tmp_path):
    (tmp_path / "m.drn").write_text(DRN)
    path = tmp_path / "m.dau"
    path.write_text('accumulate min\nimport "m.drn" : gold - time\nquery q: E (does(go) & X !goal) & "at home"')
    assert summary(flat_copy(path)) == summary(dautool.check(path))


def test_unknown_weights_are_learned_first():
    text = "accumulate discounted 0.5\ninitial a\nfinal b\na -[x]-> b : ?\na -[y]-> b\n"
    text += "trace x = a -[x]-> b\ntrace y = a -[y]-> b\nprefer x > y : 30\nprefer y > x : 10"
    learned = dautool.check("m.dau", text=text)
    assert flat_copy("m.dau", text=text).states == learned.states
    assert learned.state("a").optimal == ("x",)


@pytest.mark.parametrize("seed", range(8))
def test_drn_comes_back_with_the_same_values(tmp_path, seed):
    text = random_model(seed, even=True)[0]
    if seed % 2:
        text = re.sub("discounted .*", "min", text) + "s0 -[free]-> s1\n"
    dautool.export("m.dau", text=text, output=tmp_path / "m.drn")
    again = f'{text.splitlines()[0]}\natoms p, q\nimport "m.drn" : reward'
    formulas = ["O[r sstit: p U q]", "O[r cstit>=1/2: X p]", "P[r cstit: does(a1)]"]
    copy = dautool.check(tmp_path / "again.dau", text=again, formulas=formulas)
    original = dautool.check("m.dau", text=text, formulas=formulas)
    assert summary(copy)[2] == summary(original)[2]
    assert [state.optimal for state in copy.states] == [state.optimal for state in original.states]


def test_graphml_keeps_names_as_text():
    graph = networkx.read_graphml(io.StringIO(dautool.export("m.dau", text=AWKWARD, format="graphml").text))
    checked = dautool.check("m.dau", text=AWKWARD)
    names = dict(graph.nodes(data="name"))
    assert list(names.values()) == [state.name for state in checked.states]
    marked = {(names[source], edge["action"]) for source, _, edge in graph.edges(data=True) if edge["optimal"]}
    assert marked == {(state.name, action) for state in checked.states for action in state.optimal}
    assert graph.number_of_edges() == checked.model.transitions
    assert sum(edge["probability"] for *_, edge in graph.edges(data=True)) == checked.model.choices


def test_graphviz_shows_names_as_they_are():
    from xml.etree import ElementTree

    pygraphviz = pytest.importorskip("pygraphviz")
    graph = pygraphviz.AGraph(string=dautool.export("m.dau", text=AWKWARD, format="dot").text)
    shown = [node.text for node in ElementTree.fromstring(graph.draw(format="svg", prog="dot")).findall(".//{*}text")]
    assert {state.name for state in dautool.check("m.dau", text=AWKWARD).states} <= set(shown)
    assert {edge.attr["label"] for edge in graph.edges() if edge.attr["style"] == "dashed"} == {
        "go [on] : 1/3 @ 0.25",
        "go [on] : 1/3 @ 0.5",
        "// not a comment : 0." + "0" * 29 + "1",
        "mdp : 0",
    }


@pytest.mark.parametrize("seed", range(6))
def test_nusmv_agrees(tmp_path, seed):
    nusmv = shutil.which(os.environ.get("NUSMV", "NuSMV"))
    if nusmv is None:
        pytest.skip("NuSMV is not installed")
    text = random_model(seed)[0] if seed else AWKWARD + "atoms p, q"
    text = re.sub("initial s0.*", "initial s0", text)
    pairs = {
        "AG EF p": "CTLSPEC AG EF p",
        "E[p U q]": "CTLSPEC E[p U q]",
        "AX EG !q": "CTLSPEC AX EG !q",
        "G F p -> F q": "LTLSPEC G F p -> F q",
        "O[r cstit: X p]": "LTLSPEC optimal -> X p",
        "O[r sstit: F q]": "LTLSPEC G optimal -> F q",
    }
    smv = dautool.export("m.dau", text=text, format="smv", optimal="expected").text
    (tmp_path / "m.smv").write_text(smv + "\n".join(pairs.values()) + "\n")
    out = subprocess.run([nusmv, tmp_path / "m.smv"], capture_output=True, text=True, check=True).stdout
    ours = dautool.check("m.dau", text=text, formulas=list(pairs), optimal="expected").specs[-len(pairs) :]
    assert re.findall(r"^-- specification .* is (\w+)", out, re.MULTILINE) == [str(s.verdict).lower() for s in ours]


def test_smv_lists_each_choice_and_the_optimal_ones():
    text = "accumulate min\ninitial a\nfinal b\nstate b {next}\na -[x]-> a : 1\na -[x]-> b : 1\na -[y]-> b : 0"
    smv = dautool.export("m.dau", text=text, format="smv", optimal="best_case").text
    assert "  next_2 := state in {s_b};\n" in smv
    assert "    state = s_a : action in {a_x};\n" in smv
    assert "  state = s_a & action = a_x : next(state) in {s_a, s_b};\n" in smv


def test_what_a_format_loses_is_reported():
    def severities(text, **options):
        found = dautool.export("m.dau", text=text, format="drn", **options).diagnostics
        return [d.severity for d in found if d.code == "export-differs"]

    assert severities(random_model(1, even=True)[0]) == []
    assert severities(random_model(1)[0]) == ["warning"]
    assert severities(random_model(1)[0], split_outcomes=True) == []
    assert severities(random_model(1, probabilities=False)[0]) == ["note"]


def test_the_command(cli, tmp_path):
    path, out = tmp_path / "m.dau", tmp_path / "new" / "m.DRN"
    path.write_text(AWKWARD, encoding="utf-8")
    assert cli("export", path, "-o", out, "--json").result["format"] == "drn"
    assert cli("export", path, "--format", "drn").out == out.read_text(encoding="utf-8")
    assert cli("export", path, "--json", "-o", path).errors == [("unwritable-file", None)]
    for words in (["-o", "m.txt"], ["--format", "dnr"], ["--format", "dot", "--split-outcomes"], []):
        assert cli("export", path, "--json", *words).errors == [("bad-option", None)]
    before = out.read_bytes()
    path.write_text(AWKWARD + "oops", encoding="utf-8")
    assert cli("export", path, "-o", out).code == 2
    assert out.read_bytes() == before
    assert os.listdir(out.parent) == [out.name]


def test_an_export_cannot_replace_the_survey(cli, examples, tmp_path):
    for path in examples.glob("care*"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    ran = cli("export", tmp_path / "care.dau", "--format", "dot", "-o", tmp_path / "care-survey.csv", "--json")
    assert ran.errors == [("unwritable-file", None)]
    assert (tmp_path / "care-survey.csv").read_bytes() == (examples / "care-survey.csv").read_bytes()
