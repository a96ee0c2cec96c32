"""Installs the build under a temporary prefix, and holds what is there against the programs' own help."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from shells import complete

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["WICK_BUILD_DIR"])
RELEASE = os.environ["WICK_RELEASE"]


def run(*command: str | Path, **variables: str) -> str:
    """Both output streams of a command that must succeed."""
    outcome = subprocess.run(command, env=os.environ | variables, cwd="/", text=True, stdout=subprocess.PIPE,
                             stderr=subprocess.STDOUT)
    assert outcome.returncode == 0, f"{command} failed:\n{outcome.stdout}"
    return outcome.stdout


def options_in(help_text: str) -> set[str]:
    return {name for names in re.findall(r"^ +(-[-\w]+(?:, ?-[-\w]+)*)", help_text, re.MULTILINE)
            for name in re.split(", ?", names)}


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))


class BuildName(InFolder):
    def name(self, source: Path) -> str:
        run("cmake", f"-DSOURCE={source}", "-DRELEASE=1.2.3", f"-DOUTPUT={self.folder}", "-P",
            SOURCE / "cmake/version.cmake", TZ="JST-9")
        return (self.folder / "build_name.h").read_text().split('"')[1]

    def test_follows_the_commit_edits_and_the_tag(self) -> None:
        clone = self.folder / "clone"
        (clone / "unpacked").mkdir(parents=True)
        (clone / "file").write_text("one")

        def git(*words: str) -> str:
            return run("git", "-C", clone, "-c", "user.name=A", "-c", "user.email=a@example.org", *words,
                       GIT_CONFIG_GLOBAL=os.devnull, GIT_COMMITTER_DATE="2026-01-02T15:04:05Z")

        git("init")
        git("add", "file")
        git("commit", "-m", "First")
        commit = "1.2.3+git20260102150405." + git("rev-parse", "HEAD")[:7]
        self.assertEqual(self.name(clone), commit)
        written = (self.folder / "build_name.h").stat().st_mtime_ns
        self.name(clone)
        self.assertEqual((self.folder / "build_name.h").stat().st_mtime_ns, written)
        self.assertEqual(self.name(clone / "unpacked"), "1.2.3")
        git("tag", "v1.2.3")
        self.assertEqual(self.name(clone), "1.2.3")
        (clone / "file").write_text("another")
        self.assertEqual(self.name(clone), commit + "+dirty")

    def test_is_what_the_programs_print(self) -> None:
        name = (BUILD / "base/build_name.h").read_text().split('"')[1]
        self.assertTrue(name.startswith(RELEASE), name)
        for program in "wick", "wickd":
            self.assertEqual(run(BUILD / "bin" / program, "--version"), f"{program} {name}\n")


class Installed(InFolder):
    def setUp(self) -> None:
        super().setUp()
        self.prefix = self.folder / "a prefix"
        run("cmake", "--install", BUILD, "--prefix", self.prefix)

    def commands(self) -> dict[str, set[str]]:
        """Each command's options, as its --help has them."""
        wick = self.prefix / "bin/wick"
        names = re.findall(r"^  (\w+)", run(wick, "--help"), re.MULTILINE)
        commands = {name: options_in(run(wick, name, "--help")) - {"-h", "--help"} for name in names}
        self.assertIn("--since", commands["top"])
        return commands


class Installation(Installed):
    def test_the_daemon_accepts_the_installed_config_and_no_library_comes_from_the_build(self) -> None:
        run(self.prefix / "bin/wickd", "--check-config", "--config", self.prefix / "share/wick/wickd.yaml")
        for program in [*self.prefix.glob("bin/*"), *self.prefix.glob("lib/**/*.so")]:
            self.assertNotIn(str(BUILD), run("readelf", "--dynamic", program))

    def test_the_unit_is_valid_and_confined(self) -> None:
        unit = self.prefix / "lib/systemd/system/wickd.service"
        self.assertIn(f'\nExecStart="{self.prefix}/bin/wickd"\n', unit.read_text())
        self.assertEqual(run("systemd-analyze", "verify", unit, MANPATH=str(self.prefix / "share/man")), "")
        run("systemd-analyze", "security", "--offline=true", "--threshold=40", unit)

    def test_the_memory_limit_is_twice_the_default_budget_of_1100_cpus(self) -> None:
        config = (self.prefix / "share/wick/wickd.yaml").read_text()
        least, each, past = re.findall(r"auto is (\d+)MiB, and ([\d.]+)MiB more .* past (\d+)", config)[0]
        limit = re.findall(r"\nMemoryMax=(\d+)G\n", (SOURCE / "systemd/wickd.service").read_text())[0]
        self.assertAlmostEqual(int(limit) * 1024, 2 * (int(least) + float(each) * (1100 - int(past))), delta=8)


class Manuals(Installed):
    def page(self, name: str) -> str:
        path = self.prefix / f"share/man/man{name[-1]}/{name}"
        self.assertEqual(run("groff", "-man", "-Tutf8", "-ww", "-z", path), "")
        return run("groff", "-man", "-Tascii", "-P-cbou", path)

    def test_wick_has_every_command_with_its_options(self) -> None:
        page = self.page("wick.1")
        self.assertLessEqual(options_in(run(self.prefix / "bin/wick", "--help")), options_in(page))
        parts = re.split(r"^(?:   )?(\w[\w ]*)\n", page, flags=re.MULTILINE)
        sections = dict(zip(parts[1::2], parts[2::2]))
        for name, options in self.commands().items():
            text = sections[name] + (sections["FILTERS"] if "[FILTER...]" in sections[name] else "")
            self.assertLessEqual(options, options_in(text), name)

    def test_wickd_has_its_options(self) -> None:
        self.assertEqual(options_in(self.page("wickd.8")), options_in(run(self.prefix / "bin/wickd", "--help")))

    def test_the_config_has_every_key_with_its_default(self) -> None:
        reference = (SOURCE / "docs/reference/configuration.md").read_text()
        keys = re.findall(r"^\| `([a-z_.]+)` \| `(.*?)` \|", reference, re.M)
        self.assertIn(("sampling.frequency", "99"), keys)
        page = self.page("wickd.yaml.5")
        for key, default in keys:
            self.assertIn(f" {key}: {default}", page)


class Completion(Installed):
    def test_each_shell_offers_commands_options_and_values(self) -> None:
        here = self.folder / "here"
        (here / "an_archive").mkdir(parents=True)
        (here / "a.pb.gz").touch()
        commands = self.commands()
        both = {"a.pb.gz", "an_archive"}
        expected = {
            "wick ": set(commands),
            "wick --": options_in(run(self.prefix / "bin/wick", "--help")) - {"-h"},
            "wick --socket top expor": {"export"},
            "wick top --sort ": {"self", "total"},
            "wick export --format=fol": {"folded"},
            "wick export -o a": both,
            "wick top --json --since 1h a": both,
            "wick top --since ": set(),
            "wick pull a": {"an_archive"},
            "wick record -F 99 -- systemd-analyz": {"systemd-analyze"},
        }
        shared = {"--socket", "--host", "--remote-wick", "--help"}
        for name, options in commands.items():
            expected[f"wick {name} --"] = {option for option in options if option[1] == "-"} | shared
        for shell in "bash", "zsh", "fish":
            answers = complete(shell, list(expected), self.prefix / "share", here)
            for (line, words), answer in zip(expected.items(), answers, strict=True):
                with self.subTest(shell=shell, line=line):
                    self.assertEqual({word.rstrip("/=").split("=")[-1] for word in answer}, words)


if __name__ == "__main__":
    unittest.main()
