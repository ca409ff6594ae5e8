import subprocess

from tests.support.needs import program


class Clone:
    def __init__(self, path):
        self.path = path

    @classmethod
    def new(cls, path):
        path.mkdir()
        (made := cls(path)).git("init", "-q", "-b", "main")
        return made

    def git(self, *arguments):
        return subprocess.check_output(["git", *map(str, arguments)], cwd=self.path, text=True).strip()

    def commit(self, subject, **files):
        for name, text in files.items():
            (self.path / name).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")


def isolate_git(folder, monkeypatch):
    """From the developer's settings."""
    program("git", "git")
    settings = folder / "gitconfig"
    settings.write_text("[user]\nname = Test\nemail = test@example.com\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    for redirecting in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"):
        monkeypatch.delenv(redirecting, raising=False)
