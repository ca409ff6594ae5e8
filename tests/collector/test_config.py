"""The config file, and how flags and variables override it."""

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from benchsite_collector import config
from benchsite_collector.cli import main
from benchsite_collector.errors import SettingsError


def load(folder, text, encoding="utf-8"):
    (folder / "collector.toml").write_text(text, encoding=encoding)
    return config.load(folder / "collector.toml")


def test_paths_start_at_the_files_folder(tmp_path):
    loaded = load(tmp_path, 'spool = "waiting"\r\nbenchmarks = ["bench/blur.py"]\r\n', "utf-8-sig")
    assert (loaded.spool, loaded.benchmarks) == (str(tmp_path / "waiting"), [str(tmp_path / "bench/blur.py")])


def test_with_a_repository_benchmarks_are_left_for_its_tree(tmp_path):
    loaded = load(tmp_path, 'benchmarks = ["bench/blur.py"]\n[repository]\npath = "driver"')
    assert (loaded.repository.path, loaded.benchmarks) == (str(tmp_path / "driver"), ["bench/blur.py"])


def test_a_variants_numbers_become_text(tmp_path):
    [variant] = load(tmp_path, '[[variant]]\nname = "one core"\nenv = { THREADS = 1 }').variant
    assert variant.variables == {"THREADS": "1"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('machin = "a"', "unknown key 'machin': did you mean 'machine'?"),
        ('[[variants]]\nname = "a"', "did you mean 'variant'?"),
        ('[repository]\npath = "."\nbuidl = "make"', "'repository.buidl': did you mean 'build'?"),
        ('[repository]\npath = "."\nsuite = "none"', "belongs at the top of the file"),
        ("zzz = 1", "the keys are url, project"),
        ('suite = "fast"', "suite: 'fast' is not one of quick, full, none"),
        ("machine = 7", "machine: Expected `str`, got `int`"),
        ('benchmarks = "blur.py"', "benchmarks: Expected `array`"),
        ("time_limit = 0", "time_limit"),
        ("time_limit = 1e9", "time_limit: must be at most a week"),
        ('[repository]\nbranch = "main"', "repository.path"),
        ('[[variant]]\nname = "a"\n[[variant]]\nname = "a"', "two variants are named 'a'"),
        ('[[variant]]\nname = "a"\nenv = { "A=B" = "1" }', "variant[0].env"),
        ('[devices]\ncpu = "x"\n"0000:3b:00.0" = "x"', "two devices are named 'x'"),
        ("machine = lab", "line 1"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, complaint):
    with pytest.raises(SettingsError, match=r"collector\.toml") as caught:
        load(tmp_path, text)
    assert complaint in str(caught.value)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(SettingsError, match="save it as UTF-8"):
        load(tmp_path, 'machine = "a"', "utf-16")


KEYS = st.sampled_from([*config.Config.__struct_fields__, "repository.path", "devices.cpu", "other"])
VALUES = st.sampled_from(
    ['"a"', '"~nobody-at-all"', '"\\u0000"', "-1", "9" * 30, "inf", "[]", "[{}]", "{}", "07:32:00"]
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.dictionaries(KEYS, VALUES | st.text(max_size=5), max_size=2))
def test_any_file_gives_a_config_or_a_message(tmp_path_factory, table):
    try:
        outcome = load(tmp_path_factory.getbasetemp(), "\n".join(map(" = ".join, table.items())))
    except SettingsError as error:
        outcome = str(error)
    assert isinstance(outcome, config.Config) or "collector.toml" in outcome


@pytest.mark.parametrize(
    ("flags", "variable", "winner"),
    [
        ([], None, "file"),
        ([], "", "file"),
        ([], "variable", "variable"),
        (["--project", "flag"], "variable", "flag"),
    ],
)
def test_flags_beat_variables_which_beat_the_file(site, tmp_path, flags, variable, winner):
    load(tmp_path, f'url = "{site.url}"\nproject = "file"\ntoken = "t"\nspool = "spool"')
    environment = {"BENCHSITE_PROJECT": variable, "BENCHSITE_URL": None, "BENCHSITE_SPOOL_DIR": None}
    done = CliRunner().invoke(
        main, ["flush", "--config", str(tmp_path / "collector.toml"), *flags], env=environment
    )
    assert done.exit_code == 0
    assert [folder.name.partition("-")[0] for folder in (tmp_path / "spool").iterdir()] == [winner]
