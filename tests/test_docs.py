"""The README's and the docs' commands and code, run as they are written."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from qe.cli import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "configs" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES += sorted(ROOT.glob("qe/pretrained/*/README.md"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


def qe_commands(script):
    lines = (shlex.split(line, comments=True) for line in script.replace("\\\n", "").splitlines())
    return [line[1:] for line in lines if line and Path(line[0]).name == "qe"]


def run_all(cli, commands):
    assert commands
    for arguments in commands:
        finished = cli(*arguments)
        assert finished.status == 0, (arguments, finished.err)
    return finished


def test_the_readme(cli, capsys):
    for block in blocks("README.md", "bash"):
        subprocess.run("\n".join(re.findall("^printf .*", block, re.M)), shell=True, check=True)
        for arguments in qe_commands(block):
            run_all(cli, [arguments])
    assert Path("checkpoints/mine/model/model.json").exists()
    (code,) = blocks("README.md", "python")
    exec(code, {})
    assert "('Küche', 'BAD')" in capsys.readouterr().out


def test_the_demo_marks_bad_words(cli):
    script = subprocess.check_output(["make", "--dry-run", "demo"], cwd=ROOT, text=True)
    assert re.search(r"\[\w+\]", run_all(cli, qe_commands(script)).out)


def test_a_model_of_ones_own(cli, tmp_path, monkeypatch):
    (tmp_path / "length_model.py").write_text(blocks("docs/extending.md", "python")[0])
    monkeypatch.syspath_prepend(tmp_path)
    commands = qe_commands(blocks("docs/extending.md", "bash")[0])
    rows = run_all(cli, commands).rows
    assert len({row["score"] for row in rows}) > 8
    assert "--network-module" in cli(*commands[-1][:-2]).err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_commands_exist(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists()
    for block in blocks(page, "bash"):
        assert {arguments[0] for arguments in qe_commands(block)} <= COMMANDS.keys()
